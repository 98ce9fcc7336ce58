package io.icewake.postgres.audit;

import static io.icewake.postgres.snapshot.TestTables.T;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.snapshot.TestTables;
import io.icewake.source.ScanException;
import io.icewake.source.SliceReader;
import io.icewake.source.SliceReader.Digest;
import io.icewake.source.SliceReader.Digester;
import io.icewake.source.SourceTable;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import io.icewake.testing.SharedServer;
import io.icewake.writer.Slice;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(SharedServer.class)
class SliceReaderIT {
  private static final String TABLE =
      "create table t (id int primary key, v text); insert into t values (1, 'a')";

  private final Database database;

  SliceReaderIT(PostgresServer server) {
    this.database = server.newDatabase();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          true  | int                       | g % 5        | ''
          true  | uuid                      | md5((g % 5)::text)::uuid | partition by hash (a)
          true  | text collate "C"          | chr(65 + g % 40) | ''
          true  | date                      | (array['-infinity', '2020-01-01', 'infinity']::date[])[1 + g % 3] | ''
          false | text collate "und-x-icu"  | chr(65 + g % 40) | ''
          false | citext                    | chr(65 + g % 20) | ''
          """)
  void aWalkOfTheKeyGivesSlicesWhoseDigestsAndRowsAreTheTables(
      boolean ordered, String type, String value, String partitioning) {
    if (type.contains("icu")) {
      TestTables.requireIcu(database);
    }
    database.execute(
        "create extension citext",
        "create table t (v text, b bigint, a %s, primary key (a, b)) %s"
            .formatted(type, partitioning));
    for (int i = 0; i < 3 && !partitioning.isEmpty(); i++) {
      database.execute(
          "create table p%1$s partition of t for values with (modulus 3, remainder %1$s)"
              .formatted(i));
    }
    database.execute(
        "insert into t select g, -g, %s from generate_series(1, 300) g".formatted(value));
    try (TestTables tables = new TestTables(database)) {
      SourceTable table = tables.survey().described().get(T).table();
      SliceReader reader = tables.sliceReader();
      assertThat(reader.ordersKeyAsIceberg()).isEqualTo(ordered);
      List<Integer> key = List.of(3, 2);
      List<Slice> slices = new ArrayList<>();
      List<Object> after = List.of();
      for (List<List<Object>> keys;
          !(keys = reader.keysAfter(after, ordered ? 7 : 1, 20).orElseThrow()).isEmpty(); ) {
        for (List<Object> next : keys) {
          if (ordered) {
            slices.add(new Slice.Range(key, after, next));
          }
          after = next;
        }
        if (!ordered) {
          slices.add(new Slice.Values(key, new HashSet<>(keys)));
        }
      }
      assertThat(slices).hasSize(ordered ? 300 / 7 : 300 / 20);
      if (ordered) {
        slices.add(new Slice.Range(key, after, List.of()));
      }

      Digester digester = reader.digester(List.of(1, 2, 3)).orElseThrow();
      List<Digest> digests = digester.digests(slices);
      List<List<Object>> all = tables.copy();
      assertThat(digests.stream().mapToLong(Digest::rows).sum()).isEqualTo(300);
      for (int i = 0; i < slices.size(); i++) {
        Predicate<Object[]> test = slices.get(i).bind(table.shape());
        List<List<Object>> rows = all.stream().filter(row -> test.test(row.toArray())).toList();
        assertThat(digests.get(i).sum())
            .isEqualTo(rows.stream().mapToLong(row -> digester.hash(row.toArray())).sum());
        if (i % 10 == 0) {
          assertThat(read(reader, slices.get(i))).containsExactlyInAnyOrderElementsOf(rows);
        }
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "create table t (id int[] primary key)",
        "create table t (id int); alter table t replica identity full"
      })
  void aKeyWithNoLiteralsOrNoIndexIsNotWalked(String table) {
    database.execute(table);
    try (TestTables tables = new TestTables(database)) {
      assertThat(tables.sliceReader().ordersKeyAsIceberg()).isFalse();
      assertThat(tables.sliceReader().keysAfter(List.of(), 1, 1)).isEmpty();
    }
  }

  @Test
  void aTableThatIsNotAsDescribedOrNotWhollyReadableNeverLooksEmpty() {
    String user = database.name();
    database.execute("create role %s login replication password 'pw'".formatted(user));
    List<String> changes =
        List.of(
            "truncate a",
            "alter table t add w int",
            "alter table t alter v type text using 'b'",
            "alter table t detach partition a",
            "alter type mood rename value 'low' to 'blue'",
            "alter table t rename to u; create table t (like u including all); grant select on t to public",
            "revoke select on t from " + user,
            "alter table t enable row level security");
    try (TestTables tables = new TestTables(database.url(user, "pw"), "")) {
      for (String change : changes) {
        database.execute(
            """
            drop table if exists t, u, a; drop type if exists mood; create type mood as enum ('low');
            create table t (id int primary key, v text, m mood) partition by list (id);
            create table a partition of t default; insert into t values (1); grant select on t to
            """
                + user);
        SliceReader reader = tables.sliceReader();
        Digester digester = reader.digester(List.of(1)).orElseThrow();
        assertThat(reader.keysAfter(List.of(), 1, 5)).contains(List.of(List.of(1)));
        database.execute(change);
        assertTemporary(change, () -> read(reader, Slice.all()));
        assertTemporary(change, () -> digester.digests(List.of(Slice.all())));
        assertTemporary(change, () -> reader.keysAfter(List.of(), 1, 5));
      }
    }
  }

  @Test
  void aLockedTableIsLeftAtOnceAndAnIdleWriterIsNotWaitedFor() throws SQLException {
    database.execute(TABLE);
    try (TestTables tables = new TestTables(database);
        Connection other = database.connect()) {
      SliceReader reader = tables.sliceReader();
      other.setAutoCommit(false);
      Queries.execute(other, "lock table t");
      assertTemporary("locked", () -> read(reader, Slice.all()));
      other.rollback();
      assertThatThrownBy(() -> reader.read(Slice.all(), row -> List.of().get(0)))
          .isInstanceOf(IndexOutOfBoundsException.class);
      Queries.execute(
          other,
          "set lock_timeout = '30s'; lock table t; rollback; begin; insert into t values (2)");
      assertThat(read(reader, Slice.all())).containsExactly(List.of(1, "a"));
    }
  }

  @Test
  void aReadWaitsForACommitThatIsInTheLogButWaitsForAStandby() throws Exception {
    try (PostgresServer server =
        PostgresServer.start("synchronous_standby_names = absent", "synchronous_commit = local")) {
      Database own = server.newDatabase();
      own.execute(
          "create table t (id int primary key) partition by list (id); create table a partition of t default",
          "create role cdc login replication password 'pw'; grant select on t to cdc");
      CompletableFuture<Void> commit =
          CompletableFuture.runAsync(
              () -> own.execute("set synchronous_commit = on; insert into a values (1)"));
      String waiting = " from pg_stat_activity where wait_event = 'SyncRep'";
      while (own.query("select" + waiting).isEmpty()) {
        assertThat(commit).isNotDone();
      }
      try (TestTables tables = new TestTables(own.url("cdc", "pw"), "")) {
        SliceReader reader = tables.sliceReader();
        assertTemporary("waiting", () -> read(reader, Slice.all()));

        CompletableFuture<List<List<Object>>> rows =
            CompletableFuture.supplyAsync(() -> read(reader, Slice.all()));
        own.execute("select pg_sleep(0.2); select pg_cancel_backend(pid)" + waiting);
        assertThat(rows.get(30, TimeUnit.SECONDS)).containsExactly(List.of(1));
      }
    }
  }

  @Test
  void digestsAndReadsKeepToTheRate() {
    database.execute(TABLE, "update t set v = repeat('x', 512 << 10)");
    try (TestTables tables = new TestTables(database.url(), "  copy-rate: 1MiB\n")) {
      SliceReader reader = tables.sliceReader();
      long start = System.nanoTime();
      reader.digester(List.of(2)).orElseThrow().digests(List.of(Slice.all(), Slice.all()));
      read(reader, Slice.all());
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(990));
    }
  }

  @Test
  void aCallReadsNoMoreOfTheCatalogAmongManyTables() throws SQLException {
    database.execute(
        TABLE,
        "do $$ begin for i in 1..500 loop execute format('create table o%s (id int primary key)', i); end loop; end $$",
        "create publication pub for all tables",
        "analyze");
    SourceTable table;
    try (TestTables tables = new TestTables(database)) {
      table = tables.survey().described().get(T).table();
    }
    long before = catalogRowsRead();
    try (TestTables tables = new TestTables(database)) {
      SliceReader reader = tables.sliceReader(table);
      for (int i = 0; i < 20; i++) {
        reader.keysAfter(List.of(), 1, 1);
        read(reader, Slice.all());
      }
    }
    assertThat((catalogRowsRead() - before) / 40).isLessThan(250);
  }

  /** A session reports its counts when it ends. */
  private long catalogRowsRead() {
    String others =
        "select from pg_stat_activity where datname = current_database() and application_name = 'icewake'";
    while (!database.query(others).isEmpty()) {
      database.execute("select pg_sleep(0.05)");
    }
    return Long.parseLong(
        database.value(
            "select sum(seq_tup_read + idx_tup_fetch) from pg_stat_sys_tables"
                + " where relname in ('pg_class', 'pg_attribute', 'pg_index', 'pg_type', 'pg_constraint')"));
  }

  static List<List<Object>> read(SliceReader reader, Slice slice) {
    List<List<Object>> rows = new ArrayList<>();
    reader.read(slice, row -> rows.add(Arrays.asList(row)));
    return rows;
  }

  private static void assertTemporary(String what, Runnable action) {
    assertThatThrownBy(action::run, what)
        .isInstanceOfSatisfying(ScanException.class, e -> assertThat(e.isTemporary()).isTrue());
  }
}
