package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.TableName;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MysqlSnapshotIT {
  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void chunksHoldEachRowOnceWhateverTheKey(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    Map<String, String> keys =
        Map.of(
            "int", "n - 500",
            "bigint unsigned", "18446744073709551615 - n * n * 1000",
            "varchar(40) character set latin1",
                "concat(elt(1 + n % 4, 'é', 'E', '''', 'Z'), n div 2)",
            "binary(16)", "unhex(md5(n))",
            "datetime(3)", "'2024-01-01' + interval n div 3 second");
    database.execute(
        "create table numbers (n int primary key)",
        "insert into numbers with recursive c (n) as (select 1 union all select n + 1 from c where n < 999) select n from c");
    try (Source source = Follower.source(database.url())) {
      keys.forEach(
          (type, value) -> {
            database.execute(
                "drop table if exists t",
                "create table t (k %s, n int, pad mediumtext, primary key (k, n))".formatted(type),
                "insert into t select %s, n, repeat('x', 9000) from numbers"
                    .formatted(value.replace("md5(n)", "left(sha2(n, 256), 32)")),
                "analyze table t");
            List<Object> read = new ArrayList<>();
            try (SourceSnapshot snapshot = source.openSnapshot();
                SourceSnapshot.Scan scan = snapshot.scan(table(database, "t"))) {
              assertThat(scan.chunks()).as(type).hasSizeGreaterThan(1);
              scan.chunks().forEach(chunk -> chunk.read(row -> read.add(row[1])));
            }
            assertThat(read).as(type).hasSize(999).doesNotHaveDuplicates();
          });
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void anInvalidDateInTheKeyHidesNoRow(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "set sql_mode = 'ALLOW_INVALID_DATES'",
        "create table t (k date, n int, pad mediumtext, primary key (k, n))",
        "insert into t with recursive c (n) as (select 1 union all select n + 1 from c where n < 999) select if(n < 100, '2024-01-01', '2024-02-30'), n, repeat('x', 9000) from c",
        "analyze table t");
    List<Object> read = new ArrayList<>();
    try (Source source = Follower.source(database.url());
        SourceSnapshot snapshot = source.openSnapshot();
        SourceSnapshot.Scan scan = snapshot.scan(table(database, "t"))) {
      scan.chunks().forEach(chunk -> chunk.read(row -> read.add(row[1])));
    }
    assertThat(read).hasSize(999).doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @EnumSource
  void aTableThatWasRedefinedSinceTheViewIsRefusedAndTheOthersKeepTheirOldRows(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    for (String name : List.of("a", "b", "renamed", "calm")) {
      database.execute(
          "create table %1$s (x int, y int); insert into %1$s values (1, 2)".formatted(name));
    }
    try (Source source = Follower.source(database.urlOfReader("lock tables"));
        SourceSnapshot snapshot = source.openSnapshot()) {
      database.execute(
          "rename table a to c, b to a, c to b",
          "alter table renamed rename column x to y, rename column y to x",
          "insert into calm values (3, 4)");

      for (String name : List.of("a", "b", "renamed")) {
        assertThatThrownBy(() -> snapshot.scan(table(database, name)))
            .isInstanceOfSatisfying(ScanException.class, e -> assertThat(e.isTemporary()).isTrue());
      }
      assertThat(count(snapshot, table(database, "calm"))).isEqualTo(1);
      database.execute("set lock_wait_timeout = 60", "drop table calm");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aScanGivesWayToWaitingDdl(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int primary key); insert into t values (1)");
    try (Source source = Follower.source(database.urlOfReader("lock tables"));
        SourceSnapshot snapshot = source.openSnapshot();
        SourceSnapshot.Scan scan = snapshot.scan(table(database, "t"))) {
      database.execute("set lock_wait_timeout = 60", "alter table t add c int");

      assertThatThrownBy(() -> scan.chunks().get(0).read(row -> {}))
          .isInstanceOf(ScanException.class)
          .hasMessageContaining("gave way");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aChunkWhoseConnectionIsAbortedMeanwhileIsNeverTakenForWhole(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int primary key); insert into t values (1)");
    try (Source source = Follower.source(database.url())) {
      SourceSnapshot snapshot = source.openSnapshot();
      try (SourceSnapshot.Scan scan = snapshot.scan(table(database, "t"))) {
        assertThatThrownBy(() -> scan.chunks().get(0).read(row -> snapshot.close()))
            .isInstanceOfSatisfying(
                ScanException.class, failure -> assertThat(failure.isTemporary()).isTrue());
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aTableWithoutTransactionsThatChangedIsLockedFromTheStartOfTheNextView(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int) engine MyISAM; create table other (id int)");
    TableName table = table(database, "t");
    try (Source source = Follower.source(database.url())) {
      try (SourceSnapshot snapshot = source.openSnapshot()) {
        database.execute("insert into t values (1)");
        assertThatThrownBy(() -> snapshot.scan(table)).isInstanceOf(ScanException.class);
      }
      try (SourceSnapshot snapshot = source.openSnapshot()) {
        assertThatThrownBy(
                () -> database.execute("set lock_wait_timeout = 1", "insert into t values (2)"))
            .hasMessageContaining("Lock wait timeout");
        assertThat(count(snapshot, table)).isEqualTo(1);
        database.execute("set lock_wait_timeout = 60", "insert into t values (3)");
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void anOpenTransactionNeitherHoldsUpAViewNorShowsInIt(Flavour flavour) throws SQLException {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int primary key)");
    try (Connection writer = database.connect();
        Source source = Follower.source(database.url())) {
      MysqlDatabase.execute(writer, "begin; insert into t values (1)");
      try (SourceSnapshot snapshot = source.openSnapshot()) {
        MysqlDatabase.execute(writer, "commit");

        assertThat(count(snapshot, table(database, "t"))).isZero();
        assertThat(snapshot.position()).isLessThan(source.heartbeat());
      }
    }
  }

  /** MariaDB's user may take no lock, and that of MySQL 8.0 only table locks. */
  @ParameterizedTest
  @EnumSource
  void underLoadAViewHoldsExactlyTheTransactionsUpToItsPosition(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (n int)");
    String url =
        switch (flavour) {
          case MYSQL -> database.url();
          case MYSQL_8 -> database.urlOfReader("lock tables");
          case MARIADB -> database.urlOfReader();
        };
    TreeMap<LogPosition, Integer> inViews = new TreeMap<>();
    TreeMap<LogPosition, Integer> inLog = new TreeMap<>();
    AtomicBoolean stop = new AtomicBoolean();
    try (Source source = Follower.source(url);
        ChangeStream log = source.openLog(source.initializeLog())) {
      List<CompletableFuture<Void>> writers = repeat(database, "insert into t values (1)", 3, stop);
      try {
        while (inViews.size() < 8) {
          try (SourceSnapshot snapshot = source.openSnapshot()) {
            inViews.put(snapshot.position(), count(snapshot, table(database, "t")));
          }
        }
      } finally {
        stop.set(true);
        writers.forEach(CompletableFuture::join);
      }
      int rows = 0;
      while (inLog.isEmpty() || inLog.lastKey().isBefore(inViews.lastKey())) {
        for (LogEvent event : log.poll(Duration.ofMillis(10))) {
          if (event instanceof LogEvent.Commit commit) {
            inLog.put(commit.position(), rows);
          } else {
            rows++;
          }
        }
      }
    }

    inViews.forEach(
        (position, rows) -> assertThat(inLog.get(position)).as("%s", position).isEqualTo(rows));
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MYSQL_8"})
  void aViewTakesALockOnlyWhileSomeTransactionMayBeHalfCommitted(Flavour flavour)
      throws SQLException {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (n int)");
    String locks = "show global status where variable_name in ('Com_flush', 'Com_lock_tables')";
    try (Connection committing = database.connect();
        Source source = Follower.source(database.url())) {
      List<List<String>> before = database.query(locks);
      source.openSnapshot().close();
      assertThat(database.query(locks)).isEqualTo(before);

      MysqlDatabase.execute(committing, PendingCommitsIT.lingeringCommit(flavour));
      source.openSnapshot().close();
      assertThat(database.query(locks)).isNotEqualTo(before);
    }
  }

  @Test
  void aLongQueryMakesAViewTakeTableLocksSoThatOtherQueriesGoOn() throws SQLException {
    MysqlDatabase database = MysqlServer.shared(Flavour.MYSQL).newDatabase();
    database.execute("create table t (n int)");
    String flushes = "show global status like 'Com_flush'";
    try (Connection reader = database.connect();
        Connection committing = database.connect();
        Source source = Follower.source(database.url())) {
      MysqlDatabase.execute(reader, "lock tables t read");
      MysqlDatabase.execute(committing, PendingCommitsIT.lingeringCommit(Flavour.MYSQL));
      List<List<String>> before = database.query(flushes);
      source.openSnapshot().close();

      assertThat(database.query(flushes)).isEqualTo(before);
    }
  }

  /** The user of MySQL 8.0 may take only table locks. */
  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MYSQL_8"})
  void transactionsThatAlwaysOverlapDoNotHoldUpAViewForEver(Flavour flavour) throws Exception {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int primary key, n int); insert into t values (1, 0)");
    String url = flavour == Flavour.MYSQL ? database.url() : database.urlOfReader("lock tables");
    AtomicBoolean stop = new AtomicBoolean();
    List<CompletableFuture<Void>> writers =
        repeat(database, "begin; update t set n = n + 1; do sleep(0.05); commit", 4, stop);
    try (Connection committing = database.connect();
        Source source = Follower.source(url)) {
      MysqlDatabase.execute(committing, PendingCommitsIT.lingeringCommit(flavour));
      try (SourceSnapshot snapshot =
          CompletableFuture.supplyAsync(source::openSnapshot).get(2, TimeUnit.MINUTES)) {
        assertThat(count(snapshot, table(database, "t"))).isEqualTo(1);
      }
    } finally {
      stop.set(true);
      writers.forEach(CompletableFuture::join);
    }
  }

  @Test
  void aReadOnlyServerThatRefusesTheWriteLockGivesAViewOnceItsWriterCommits() throws Exception {
    try (MysqlServer server = MysqlServer.start(Flavour.MYSQL)) {
      MysqlDatabase database = server.newDatabase();
      database.execute("create table t (id int primary key, n int); insert into t values (1, 0)");
      String url = database.urlOfReader("lock tables");
      database.execute("set global read_only = on");
      try (Connection writer = database.connect();
          Source source = Follower.source(url)) {
        MysqlDatabase.execute(writer, PendingCommitsIT.lingeringCommit(Flavour.MYSQL));
        MysqlDatabase.execute(writer, "update t set n = 1");
        CompletableFuture<SourceSnapshot> opening =
            CompletableFuture.supplyAsync(source::openSnapshot);
        // The fifth request is for the write lock, which is refused once it is free.
        String locks = "show global status like 'Com_lock_tables'";
        while (!opening.isDone() && Integer.parseInt(database.query(locks).get(0).get(1)) < 5) {
          LockSupport.parkNanos(20_000_000);
        }
        MysqlDatabase.execute(writer, "commit");

        try (SourceSnapshot snapshot = opening.get(2, TimeUnit.MINUTES)) {
          assertThat(count(snapshot, table(database, "t"))).isEqualTo(1);
        }
      }
    }
  }

  @Test
  void creatingATableThatExistsDoesNotSpoilItsView() {
    MysqlDatabase database = MysqlServer.shared(Flavour.MYSQL).newDatabase();
    database.execute("create table t (id int); insert into t values (1)");
    try (Source source = Follower.source(database.url());
        SourceSnapshot snapshot = source.openSnapshot()) {
      database.execute("create table if not exists t (id int)");

      assertThat(count(snapshot, table(database, "t"))).isEqualTo(1);
    }
  }

  static List<CompletableFuture<Void>> repeat(
      MysqlDatabase database, String sql, int sessions, AtomicBoolean stop) {
    return Stream.generate(
            () ->
                CompletableFuture.runAsync(
                    () -> repeatUntil(database, sql, stop), task -> new Thread(task).start()))
        .limit(sessions)
        .toList();
  }

  private static void repeatUntil(MysqlDatabase database, String sql, AtomicBoolean stop) {
    try (Connection connection = database.connect()) {
      while (!stop.get()) {
        MysqlDatabase.execute(connection, sql);
        LockSupport.parkNanos(500_000);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private static int count(SourceSnapshot snapshot, TableName table) {
    AtomicInteger rows = new AtomicInteger();
    try (SourceSnapshot.Scan scan = snapshot.scan(table)) {
      scan.chunks().forEach(chunk -> chunk.read(row -> rows.incrementAndGet()));
    }
    return rows.get();
  }

  private static TableName table(MysqlDatabase database, String name) {
    return new TableName(database.name(), name);
  }
}
