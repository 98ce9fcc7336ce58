package io.icewake.postgres.snapshot;

import static io.icewake.postgres.snapshot.TestTables.T;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.OutageException;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.source.ArrayRowBuilder;
import io.icewake.source.ScanException;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceSnapshot.ScanTarget;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import io.icewake.testing.SharedServer;
import io.icewake.writer.Slice;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
class PostgresSnapshotIT {
  private static final String WIDE =
      "create table t (id bigint primary key, v text); insert into t select %s, repeat('x', 200) from generate_series(1, 40000) g";

  private final PostgresServer server;
  private Database database;
  private TestTables tables;

  PostgresSnapshotIT(PostgresServer server) {
    this.server = server;
  }

  @BeforeEach
  void connect() {
    database = server.newDatabase();
    tables = new TestTables(database);
  }

  @AfterEach
  void disconnect() {
    tables.close();
  }

  @Test
  void seesOneMomentAndKeepsNoSlot() {
    database.execute("create table t (id int primary key); insert into t values (2), (1)");
    long before = WalPosition.parseLsn(database.value("select pg_current_wal_lsn()"));
    try (SourceSnapshot snapshot = tables.openView()) {
      database.execute("insert into t values (3); delete from t where id = 1");
      long after = WalPosition.parseLsn(database.value("select pg_current_wal_lsn()"));
      assertThat(((WalPosition) snapshot.position()).lsn()).isBetween(before, after - 1);
      assertThat(
              database.value(
                  "select count(*) from pg_replication_slots where database = current_database()"))
          .isEqualTo("0");
      assertThat(TestTables.rows(snapshot.scan(T))).containsExactly(List.of(1), List.of(2));
    }
  }

  @Test
  void readsATableThatLiesInKeyOrderInRangesOfItsKey() {
    database.execute(WIDE.formatted("g - 100"), "update t set v = 'moved' where id % 50 = 0");
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      assertThat(scan.chunks()).hasSize(TestTables.THREADS);
      assertThat(ids(scan).stream().map(String::valueOf).toList())
          .isEqualTo(
              database.query("select id from t order by id").stream()
                  .map(row -> row.get(0))
                  .toList());
    }
  }

  @Test
  void readsAnyOtherTableInRangesOfPagesFromSeveralThreads() {
    database.execute(WIDE.formatted("hashint8extended(g, 0)"));
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      assertThat(scan.chunks()).hasSize(TestTables.THREADS);
      Queue<Object> ids = new ConcurrentLinkedQueue<>();
      scan.chunks().parallelStream().forEach(chunk -> chunk.read(row -> ids.add(row[0])));
      assertThat(ids).hasSize(40000);
      assertThat(new HashSet<>(ids)).hasSize(40000);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"t", "all tables in schema public"})
  void readsPartitionsWithAGrantOnThemOrOnlyOnTheirRoot(String granted) {
    String user = database.name();
    database.execute(
        """
        create table t (id bigint primary key, v text) partition by range (id);
        create table a partition of t for values from (0) to (10);
        create table b (v text, id bigint not null); alter table t attach partition b for values from (10) to (20);
        create table c partition of t default;
        insert into t select g, repeat('x', 200) from generate_series(1, 40000) g
        """,
        "create role %s login replication password 'pw'; grant select on %s to %s"
            .formatted(user, granted, user));
    try (TestTables limited = new TestTables(database.url(user, "pw"), "");
        SourceSnapshot snapshot = limited.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      assertThat(scan.chunks().size()).isBetween(TestTables.THREADS, TestTables.THREADS + 1);
      assertThat(ids(scan)).hasSize(40000).doesNotHaveDuplicates();
    }
  }

  @Test
  void leavesOutTheRowsOfInheritingTables() {
    database.execute(
        "create table t (id int primary key); create table child () inherits (t); insert into t values (1); insert into child values (2)");
    assertThat(tables.copy()).containsExactly(List.of(1));
  }

  @Test
  void readsARowOf64MiB() {
    database.execute(
        "create table t (id int primary key, v text); insert into t values (1, repeat('x', 64 << 20))");
    assertThat(((String) tables.copy().get(0).get(1)).length()).isEqualTo(64 << 20);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "truncate t",
        "alter table t alter id type bigint",
        "alter table t add v float8 default random()",
        "alter table t rename id to key",
        "drop table t",
        "alter table t rename to u; create table t (id int primary key)"
      })
  void aTableThatChangedSinceTheSnapshotIsLeftForALaterView(String change) {
    database.execute(
        "create table t (id int primary key); create table other (id int primary key)");
    try (SourceSnapshot snapshot = tables.openView()) {
      database.execute(change);
      assertTemporary(() -> snapshot.scan(T));
      assertThat(TestTables.rows(snapshot.scan(new TableName("public", "other")))).isEmpty();
    }
  }

  @Test
  void aMigrationSinceTheSnapshotThatLeavesItsRowsAloneDoesNotStopAScan() {
    database.execute(
        "create type mood as enum ('low'); create table t (id int primary key, m mood)",
        "insert into t values (1, 'low')");
    try (SourceSnapshot snapshot = tables.openView()) {
      database.execute(
          "alter table t add v int default 3, alter m set not null, alter m set default 'low'",
          "alter type mood add value 'high'; create index on t (v); insert into t values (2)");
      assertThat(TestTables.rows(snapshot.scan(T))).containsExactly(List.of(1, "low"));
    }
  }

  @Test
  void aScanThatDdlWaitsForKeepsWhatItReadsOnEachThread() throws Exception {
    database.execute(WIDE.formatted("g"));
    Queue<Object> ids = new ConcurrentLinkedQueue<>();
    List<String> left = new ArrayList<>();
    CompletableFuture<Void> ddl;
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      List<SourceSnapshot.Chunk> chunks = scan.chunks();
      assertThat(scan.isAwaited()).isFalse();
      ddl = CompletableFuture.runAsync(() -> database.execute("alter table t add w int"));
      while (!scan.isAwaited()) {
        assertThat(ddl).isNotDone();
        Thread.sleep(5);
      }
      chunks.parallelStream()
          .map(one -> one.readUntil(new ArrayRowBuilder(row -> ids.add(row[0])), () -> false))
          .forEachOrdered(rest -> left.add(rest.orElseThrow().bookmark().orElseThrow()));
    }
    ddl.get(30, TimeUnit.SECONDS);
    assertThat(ids).isNotEmpty();
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      TestTables.rows(scan.resume(left).orElseThrow()).forEach(row -> ids.add(row.get(0)));
    }
    assertThat(ids).hasSize(40000);
    assertThat(new HashSet<>(ids)).hasSize(40000);
  }

  @Test
  void aMeasuredTargetKeepsItsDecimalsWithNoLookAtTheValues() {
    database.execute(
        "create table t (id int primary key, n numeric); insert into t values (1, 1e25)");
    SourceTable stored = chooseTypes(new ScanTarget(null, Set.of(), false, false));
    database.execute("update t set n = 1e35");
    assertThat(chooseTypes(new ScanTarget(stored, Set.of(), false, true, Slice.none())))
        .isEqualTo(stored);
    assertThat(chooseTypes(new ScanTarget(stored, Set.of(), false, false)).shape())
        .isNotEqualTo(stored.shape());
  }

  private SourceTable chooseTypes(ScanTarget target) {
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      return scan.chooseTypes(target).orElseThrow();
    }
  }

  @Test
  void aTableThatCannotBeMirroredIsRefusedUntilItIsMended() {
    database.execute("create table t (id int)");
    assertThatThrownBy(tables::copy)
        .isInstanceOfSatisfying(ScanException.class, e -> assertThat(e.isTemporary()).isTrue())
        .hasMessageContaining("primary key");
  }

  @Test
  void givesWayToDdlBetweenChunks() {
    database.execute("create table t (id int primary key); insert into t values (1)");
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      database.execute("set lock_timeout = '30s'; truncate t");
      assertTemporary(() -> TestTables.rows(scan));
    }
  }

  @Test
  void givesWayToDdlInTheMiddleOfAChunk() {
    database.execute(WIDE.formatted("g"));
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      AtomicBoolean first = new AtomicBoolean(true);
      assertTemporary(
          () ->
              scan.chunks()
                  .get(0)
                  .read(
                      row -> {
                        if (first.getAndSet(false)) {
                          database.execute("set lock_timeout = '30s'; alter table t add w int");
                        }
                      }));
    }
  }

  @Test
  void outlastsTheServersTimeouts() throws InterruptedException {
    database.execute(
        "create table t (id int primary key); insert into t values (1)",
        "alter database " + database.name() + " set idle_in_transaction_session_timeout = 200");
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      Thread.sleep(700);
      assertThat(TestTables.rows(scan)).hasSize(1);
    }
  }

  @Test
  void closingCancelsAnOpeningThatWaitsForAWriter() throws Exception {
    try (Connection writer = database.connect()) {
      writer.setAutoCommit(false);
      Queries.execute(writer, "select pg_current_xact_id()");
      PostgresSnapshot view = tables.newView();
      CompletableFuture<Void> opening =
          CompletableFuture.runAsync(() -> view.open(TestTables::position));
      await("select count(*) = 1 from pg_locks where not granted");
      view.close();
      assertThatThrownBy(() -> opening.get(30, TimeUnit.SECONDS))
          .hasCauseInstanceOf(OutageException.class);
      await("select count(*) = 0 from pg_replication_slots where database = current_database()");
    }
  }

  private void await(String condition) throws InterruptedException {
    for (int tries = 0; tries < 600 && !database.value(condition).equals("t"); tries++) {
      Thread.sleep(50);
    }
    assertThat(database.value(condition)).isEqualTo("t");
  }

  private static List<Object> ids(SourceSnapshot.Scan scan) {
    return TestTables.rows(scan).stream().map(row -> row.get(0)).toList();
  }

  private static void assertTemporary(Runnable action) {
    assertThatThrownBy(action::run)
        .isInstanceOfSatisfying(ScanException.class, e -> assertThat(e.isTemporary()).isTrue());
  }
}
