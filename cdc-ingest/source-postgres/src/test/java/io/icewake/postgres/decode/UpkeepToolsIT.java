package io.icewake.postgres.decode;

import static io.icewake.source.PartitionChange.Remaining.LOGGED;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.snapshot.TestTables;
import io.icewake.source.PartitionChange;
import io.icewake.testing.Tools;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Real pg_partman and pg_repack, which Debian builds for its PostgreSQL 15. */
@ParameterizedClass
@ValueSource(ints = 15)
class UpkeepToolsIT extends MirroredTable {
  private static void require(String extension) {
    String query = "select from pg_available_extensions where name = '" + extension + "'";
    if (server.database("postgres").query(query).isEmpty()) {
      throw Tools.missing(extension);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void partmansUpkeepReadsNoRow(boolean keepTable) throws SQLException {
    require("pg_partman");
    given(
        """
        create schema partman; create extension pg_partman schema partman;
        create table t (id int, at timestamptz not null, primary key (id, at)) partition by range (at);
        select partman.create_parent('public.t', 'at', 'native', 'daily', p_premake := 2,
          p_start_partition := (now() - interval '9 days')::text);
        insert into t select g, now() - g * interval '1 hour' from generate_series(1, 400) g;
        create publication pub for table t with (publish_via_partition_root)
        """);
    for (int days : List.of(6, 3)) {
      database.execute(
          "update partman.part_config set premake = premake + 2, infinite_time_partitions = true,"
              + " retention = '%s days', retention_keep_table = %s".formatted(days, keepTable),
          "select partman.run_maintenance()",
          "insert into t values (%s, now())".formatted(-days));
      assertFollowed();
      List<PartitionChange> changes = mirror.partitionChanges();
      assertThat(changes)
          .filteredOn(PartitionChange::dropped)
          .isNotEmpty()
          .allMatch(change -> change.remaining() == LOGGED);
      assertThat(changes).anyMatch(change -> change.reason().contains("attached"));
      assertThat(mirror.rowsRead()).isZero();
    }
  }

  @Test
  void repackReadsNothingOfAPlainTable() throws SQLException {
    require("pg_repack");
    given(
        "create extension pg_repack; create table t (id int primary key, v text);"
            + " insert into t values (1, 'a'); create publication pub for table t");
    run("+; alter table t add c int default 4");
    repack("t");
    run("+");
    assertFollowed();
    assertThat(mirror.partitionChanges()).isEmpty();
  }

  @Test
  void repackReadsOnlyItsPartition() throws SQLException {
    require("pg_repack");
    given(
        """
        create extension pg_repack; create table t (id int primary key, v text) partition by range (id);
        create table low partition of t for values from (0) to (10);
        create table high partition of t for values from (10) to (20);
        insert into t values (1), (11), (12);
        create publication pub for table t with (publish_via_partition_root)
        """);
    repack("low");
    assertFollowed();
    assertThat(mirror.rowsRead()).isEqualTo(1);
  }

  @Test
  void repacksWorkingTablesAreNotMirrored() {
    require("pg_repack");
    database = server.newDatabase();
    database.execute("create extension pg_repack; create table t (id int primary key)");
    for (String statement :
        database
            .query(
                "select create_pktype, create_log from repack.tables where relid = 't'::regclass")
            .get(0)) {
      database.execute(statement);
    }
    try (TestTables tables = new TestTables(database)) {
      assertThat(tables.survey().described()).containsOnlyKeys(TestTables.T);
    }
  }

  private void repack(String table) {
    String file = "select pg_relation_filenode('" + table + "')";
    String before = database.value(file);
    server.run(
        "pg_repack",
        "--host=" + server.data().getParent(),
        "--port=" + server.port(),
        "--username=postgres",
        "--dbname=" + database.name(),
        "--table=" + table);
    assertThat(database.value(file)).isNotEqualTo(before);
  }
}
