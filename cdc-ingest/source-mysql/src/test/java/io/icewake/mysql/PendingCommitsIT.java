package io.icewake.mysql;

import static io.icewake.mysql.MysqlSliceReaderIT.describe;
import static io.icewake.mysql.MysqlSliceReaderIT.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.source.ChangeStream;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.ScanException;
import io.icewake.source.SliceReader;
import io.icewake.source.Source;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import io.icewake.writer.Slice;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Transactions that are in the binlog before a query can see them. */
class PendingCommitsIT {
  private static final Slice FIRST = new Slice.Range(List.of(1), List.of(1), List.of(2));
  private static final Slice SECOND = new Slice.Range(List.of(1), List.of(2), List.of(3));

  @ParameterizedTest
  @EnumSource
  void aReadNeverMissesWhatWaitsForASemiSynchronousReplica(Flavour flavour) throws Exception {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table t (id int primary key, v int); insert into t values (1, 0), (2, 0)");
    String role = flavour == Flavour.MARIADB ? "rpl_semi_sync_master" : "rpl_semi_sync_source";
    database.execute(
        flavour == Flavour.MARIADB
            ? "set global rpl_semi_sync_master_wait_point = 'AFTER_SYNC'"
            : "install plugin rpl_semi_sync_source soname 'semisync_source.so'");
    try (Source source = Follower.source(database.urlOfReader("lock tables"));
        ChangeStream log = source.openLog(source.initializeLog());
        Connection admin = database.connect()) {
      SliceReader reader = source.sliceReader(describe(source, database, "t")).orElseThrow();
      List<String> transactions =
          List.of(
              "update t set v = v + 1 where id = 1",
              "xa start 'x'; update t set v = v + 1 where id = 1; xa end 'x'; xa prepare 'x'; %s; xa commit 'x'");
      String enable = "set global %1$s_timeout = 120000, global %1$s_enabled = on".formatted(role);
      for (int done = 0; done < 2; done++) {
        String sql =
            done == 0 ? enable + ";" + transactions.get(0) : transactions.get(1).formatted(enable);
        CompletableFuture<Void> commit = inThread(() -> database.execute(sql));
        try {
          awaitChange(log);

          assertThat(database.value("select v from t where id = 1")).isEqualTo("" + done);
          assertThatThrownBy(() -> read(reader, FIRST))
              .isInstanceOfSatisfying(
                  ScanException.class, e -> assertThat(e.isTemporary()).isTrue())
              .hasMessageContaining("not yet visible");
          assertThat(read(reader, SECOND)).hasSize(1);
        } finally {
          MysqlDatabase.execute(admin, "set global " + role + "_enabled = off");
        }
        commit.join();
        assertThat(read(reader, FIRST).get(0)[1]).isEqualTo(done + 1);
      }
    } finally {
      if (flavour != Flavour.MARIADB) {
        database.execute("uninstall plugin rpl_semi_sync_source");
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void aReadWaitsNeitherForAnOpenTransactionNorForANewFileToBeUsed(Flavour flavour)
      throws SQLException {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int, v int); insert into t values (1, 0)");
    try (Source source = Follower.source(database.urlOfReader("lock tables"));
        Connection writer = database.connect()) {
      SliceReader reader = source.sliceReader(describe(source, database, "t")).orElseThrow();
      MysqlDatabase.execute(writer, "flush binary logs; begin; update t set v = 1");

      assertThat(read(reader, Slice.all())).containsExactly(new Object[] {1, 0});
    }
  }

  /** Another session keeps the server from ever vouching for all its transactions. */
  @ParameterizedTest
  @EnumSource
  void underConstantWritesToTheSameRowsAReadHasAllThatTheLogHasGiven(Flavour flavour)
      throws SQLException {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table t (id int primary key, v int); insert into t values (1, 0); create table u (n int)");
    AtomicBoolean stop = new AtomicBoolean();
    try (Source source = Follower.source(database.urlOfReader("lock tables"));
        Connection lingering = database.connect()) {
      SliceReader reader = source.sliceReader(describe(source, database, "t")).orElseThrow();
      MysqlDatabase.execute(lingering, lingeringCommit(flavour));
      try (ChangeStream log = source.openLog(source.initializeLog())) {
        String update = "begin; update t set v = v + 1; do sleep(0.002); commit";
        List<CompletableFuture<Void>> writers = MysqlSnapshotIT.repeat(database, update, 3, stop);
        try {
          for (int reads = 0, logged = 0; reads < 10; reads++) {
            logged += awaitChange(log);
            assertThat((Integer) read(reader, FIRST).get(0)[1]).isGreaterThanOrEqualTo(logged);
          }
        } finally {
          stop.set(true);
          writers.forEach(CompletableFuture::join);
          MysqlDatabase.execute(
              lingering, flavour == Flavour.MARIADB ? "xa rollback 'y'" : "rollback");
        }
      }
    }
  }

  /** Makes a session look as if it were in the middle of a commit, until it rolls back. */
  static String lingeringCommit(Flavour flavour) {
    return switch (flavour) {
      case MYSQL -> "set gtid_next = 'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:1'; begin";
      case MYSQL_8 -> "set gtid_next = 'ANONYMOUS'; begin";
      case MARIADB -> "xa start 'y'; insert into u values (1); xa end 'y'; xa prepare 'y'";
    };
  }

  private static CompletableFuture<Void> inThread(Runnable work) {
    return CompletableFuture.runAsync(work, task -> new Thread(task).start());
  }

  /** Gives the number of changes, once there is one. */
  private static int awaitChange(ChangeStream log) {
    List<LogEvent> events = new ArrayList<>();
    while (events.stream().noneMatch(DataChangeEvent.class::isInstance)) {
      events.addAll(log.poll(Duration.ofMillis(10)));
    }
    return (int) events.stream().filter(DataChangeEvent.class::isInstance).count();
  }
}
