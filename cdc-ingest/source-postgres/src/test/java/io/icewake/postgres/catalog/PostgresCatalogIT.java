package io.icewake.postgres.catalog;

import static io.icewake.postgres.snapshot.TestTables.T;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.snapshot.TestTables;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.ScanException;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(ints = {14, 18})
class PostgresCatalogIT {
  private static PostgresServer server;
  @Parameter int major;
  private Database database;

  @BeforeParameterizedClassInvocation
  static void start(int major) {
    server = PostgresServer.start(major);
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    if (server != null) {
      server.close();
    }
  }

  @BeforeEach
  void createDatabase() {
    database = server.newDatabase();
  }

  private IncludedTables survey(String url, String settings) {
    try (TestTables tables = new TestTables(url, settings)) {
      return tables.survey();
    }
  }

  private DiscoveredTables inventory(String settings) {
    return survey(database.url(), settings).discovered();
  }

  private static List<String> key(DiscoveredTables inventory) {
    assertThat(inventory.leftOut()).isEmpty();
    TableShape shape = inventory.tables().get(0).shape();
    return shape.key().stream().map(index -> shape.columns().get(index).name()).toList();
  }

  @Test
  void listsOnlyTheUsersOwnIncludedTables() throws SQLException {
    database.execute(
        """
        create table t (id int primary key) partition by list (id); create table leaf partition of t default;
        create table "a""b" (id int primary key); create table skipped (id int primary key);
        create table owned (id int primary key); alter extension plpgsql add table owned;
        create materialized view m as select 1; create view v as select 1
        """);
    try (Connection other = database.connect()) {
      Queries.execute(other, "create temporary table scratch (id int primary key)");
      DiscoveredTables inventory = inventory("  exclude: [public.skipped]");
      assertThat(inventory.tables())
          .map(table -> table.name().table())
          .containsExactly("a\"b", "t");
      assertThat(inventory.leftOut()).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          [b, a] | add primary key (b, a) include (c)
          [a]    | add primary key (a), replica identity full
          [b]    | add primary key (a), replica identity using index t_b_key
          [b]    | add primary key (a) deferrable, replica identity full
          []     | add primary key (a) deferrable, alter b drop not null, replica identity full
          """)
  void choosesTheKey(String key, String change) {
    database.execute(
        "create table t (a int, b int not null unique, c int)", "alter table t " + change);
    assertThat(key(inventory(""))).hasToString(key);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          replica identity | create table t (a int)
          replica identity | create table t (a int primary key deferrable)
          unique index     | create table t (a int not null unique)
          replica identity | create table t (a int primary key); alter table t replica identity nothing
          replica identity | create table t (a int not null); create unique index i on t (a); alter table t replica identity using index i; drop index i
          replica identity | create table t (a int) partition by list (a); create table p partition of t default
          public.p         | create table t (a int) partition by list (a); alter table t replica identity full; create table p partition of t default
          public.p         | create table t (a int primary key) partition by list (a); create table p partition of t default; alter table p replica identity nothing
          unlogged         | create unlogged table t (a int primary key)
          public.p         | create table t (a int primary key) partition by list (a); create unlogged table p partition of t default
          """)
  void leavesOutATableWithSqlThatBringsItIn(String word, String sql) {
    database.execute(sql);
    Finding finding = inventory("").leftOut().get(T);
    assertThat(finding.severity()).isEqualTo(Finding.Severity.WARNING);
    assertThat(finding.advice()).contains(word);
    assertThat(finding.sql()).noneMatch(statement -> statement.contains("USING INDEX"));
    finding.sql().forEach(database::execute);
    assertThat(inventory("").tables()).hasSize(1);
    database.execute(
        "create publication pub for table t with (publish_via_partition_root)",
        "insert into t values (1); update t set a = 2; delete from t");
  }

  @Test
  void keepsAUniqueIndexAsTheKeyWithoutMakingUpdatesDependOnIt() {
    database.execute("create table t (a int not null, b int); create unique index i on t (a)");
    Finding finding = inventory("").leftOut().get(T);
    assertThat(finding.fix()).contains("whole old row");
    finding.sql().forEach(database::execute);
    assertThat(key(inventory(""))).containsExactly("a");
    assertThat(key(inventory("tables: {public.t: {columns: {a: drop}}}"))).isEmpty();

    database.execute("create publication pub for table t", "drop index i", "update t set b = 1");
    assertThat(key(inventory(""))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          generated   | alter table t add v int generated always as (a) virtual
          generated   | alter table t add v int generated always as (a) stored; create publication pub
          other       | alter table t add v int generated always as (a) stored; create publication other for all tables
          other       | create publication other for table t (a)
          """)
  void offersNoStatementWhereWholeRowsWouldFailUpdates(String word, String sql) {
    if (major >= 18) {
      database.execute("create table t (a int not null unique, b int)", sql);
      IncludedTables included = survey(database.url(), "");
      assertThat(included.fixable()).isEmpty();
      assertThat(included.discovered().leftOut().get(T).sql()).isEmpty();
      assertThat(included.discovered().leftOut().get(T).fix()).contains("fail", word);
    } else {
      database.execute(
          "create table t (a int not null unique, v int generated always as (a) stored)");
      assertThat(inventory("").leftOut().get(T).sql()).hasSize(1);
    }
  }

  @Test
  void takesTheKeyThatAllPartitionsShareAndCopiesOnlyWhileNoneRepeats() {
    database.execute(
        """
        create table t (id int, kind int, v text) partition by list (kind);
        create table one partition of t (primary key (id)) for values in (1);
        create table rest partition of t default partition by list (v);
        create table other (v text, kind int, id int primary key); alter table rest attach partition other default;
        insert into t values (1, 1), (2, 2); create publication pub for table t with (publish_via_partition_root);
        update t set kind = 3 where id = 1
        """);
    assertThat(key(inventory(""))).containsExactly("id");
    try (TestTables tables = new TestTables(database)) {
      assertThat(tables.copy()).hasSize(2);
      database.execute("insert into t values (2, 1)");
      assertThatThrownBy(tables::copy)
          .isInstanceOfSatisfying(ScanException.class, e -> assertThat(e.isTemporary()).isFalse())
          .hasMessageContaining("REPLICA IDENTITY FULL");

      database.execute("create table bare partition of t for values in (9)");
      inventory("").leftOut().get(T).sql().forEach(database::execute);
      assertThat(tables.copy()).hasSize(3);
    }
  }

  @Test
  void leavesOutATableWithAForeignPartition() {
    database.execute(
        """
        create foreign data wrapper w; create server s foreign data wrapper w;
        create table t (a int) partition by list (a); alter table t replica identity full;
        create foreign table p partition of t default server s
        """);
    assertThat(inventory("").leftOut().get(T).message()).contains("foreign partition public.p");
  }

  @Test
  void leavesOutWhatTheUserCannotReadInFull() {
    database.execute(
        "create table t (a int primary key); alter table t enable row level security",
        "create role " + database.name() + " login password 'pw'");
    String url = database.url(database.name(), "pw");
    for (String word : List.of("may not read", "row security")) {
      IncludedTables included = survey(url, "");
      assertThat(included.unreadable()).map(PgClass::name).containsExactly(T);
      Finding finding = included.discovered().leftOut().get(T);
      assertThat(finding.message()).contains(word);
      finding.sql().forEach(database::execute);
      assertThat(survey(url, "").members()).map(PgClass::name).containsExactly(T);
      database.execute("alter role " + database.name() + " nobypassrls");
    }
  }

  @ParameterizedTest
  @CsvSource({"nope, no column nope", "c, may be null", "d, unique", "b, replica identity"})
  void refusesAKeySettingThatCouldLoseRows(String column, String reason) {
    database.execute(
        "create table t (a int primary key, b int not null unique, c int unique, d int not null)",
        "create unique index on t (d) where d > 0");
    Finding finding = inventory("tables: {public.t: {key: [" + column + "]}}").leftOut().get(T);
    assertThat(finding.severity()).isEqualTo(Finding.Severity.ERROR);
    assertThat(finding.message()).contains(reason);
  }

  @Test
  void takesAKeySettingThatTheLogCarries() {
    database.execute(
        "create table t (a int primary key, b int not null unique); alter table t replica identity full");
    assertThat(key(inventory("tables: {public.t: {key: [b]}}"))).containsExactly("b");
  }

  @Test
  void namesTheGeneratedColumnsThatTheLogLacks() {
    database.execute(
        "create table t (a int primary key, twice int generated always as (a * 2) stored, c int)",
        "create publication pub");
    DiscoveredTables inventory = inventory("");
    assertThat(inventory.tables().get(0).shape().columns()).map(Column::id).containsExactly(1, 3);
    assertThat(inventory.findings())
        .singleElement()
        .extracting(Finding::message)
        .asString()
        .contains("twice");
  }

  @Test
  void leavesOutATableExactlyWhenAGeneratedColumnWouldFailItsUpdates() {
    database.execute(
        "create table t (a int, twice int generated always as (a * 2) stored); alter table t replica identity full",
        "create publication pub for table t");
    if (major >= 18) {
      assertThatThrownBy(() -> database.execute("update t set a = 1"))
          .hasMessageContaining("generated");
      assertThat(inventory("").leftOut().get(T).message()).contains("twice");
      database.execute("alter publication pub set (publish_generated_columns = stored)");
    }
    database.execute("update t set a = 1");
    assertThat(inventory("").tables()).hasSize(1);
  }
}
