package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.ChangedRow;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.TableName;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Settings that need a server of their own. */
class ServerSettingsIT {
  @Test
  void gtidsAreTakenUpOnceTheyAreOnAndGivenUpWhenTheyAreOff() {
    try (MysqlServer server = MysqlServer.start(Flavour.MYSQL_8, "--enforce-gtid-consistency=ON")) {
      MysqlDatabase database = server.newDatabase();
      database.execute("create table t (n int)");
      try (Follower follower = new Follower(database, "t")) {
        switchGtids(follower, database, "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON");
        follower.reopen();
        database.execute("flush binary logs", "insert into t values (0)");
        assertThat(follower.catchUp()).isEmpty();
        assertThat(((BinlogPosition) follower.position()).gtids()).isNotNull();

        follower.reopen();
        switchGtids(follower, database, "ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF");
        assertThat(((BinlogPosition) follower.position()).gtids()).isNull();
        assertThat(follower.rows()).hasSize(7);
      }
    }
  }

  @Test
  void aReplicaThatLogsNothingOfItsPrimaryServesOnlyAMirrorThatHasItAll() {
    try (MysqlServer primary = MysqlServer.start(Flavour.MARIADB, "--lower-case-table-names=1");
        MysqlServer replica = primary.replica("--lower-case-table-names=1")) {
      MysqlDatabase before = primary.newDatabase();
      MysqlDatabase after = new MysqlDatabase(replica, before.name());
      before.execute("create table Mixed (n int)");
      LogPosition behind;
      LogPosition level;
      try (Follower follower = new Follower(before, "mixed")) {
        behind = follower.position();
        before.execute("alter table MIXED rename column N to m", "insert into mIxEd values (1)");
        assertThat(follower.catchUp()).isEmpty();
        assertThat(follower.rows()).hasSize(1);
        assertThat(follower.table().shape().columns().get(0).name()).isEqualTo("m");
        level = follower.position();
      }
      try (Source source = Follower.source(replica.admin().url())) {
        assertThatThrownBy(source::discoverTables).hasMessageContaining("log_slave_updates");
      }
      replica.promoteAfter(primary);
      after.execute("insert into mixed values (2)");

      try (Source source = Follower.source(after.url());
          ChangeStream log = source.openLog(level)) {
        assertThatThrownBy(() -> source.checkLog(behind)).hasMessageContaining("never logged");
        assertThat(
                Stream.generate(() -> log.poll(Duration.ofSeconds(1)))
                    .limit(60)
                    .flatMap(List::stream)
                    .anyMatch(ChangedRow.class::isInstance))
            .isTrue();
      }
    }
  }

  @Test
  void aViewOfABusyServerKnowsItsPlaceAlsoPastARowThatIsLargerThanAPacket() {
    try (MysqlServer server = MysqlServer.start(Flavour.MARIADB)) {
      MysqlDatabase database = server.newDatabase();
      database.execute(
          "create table t (v longtext character set latin1)",
          "insert into t values (repeat('x', 200000))",
          "set global max_allowed_packet = 65536");
      AtomicBoolean done = new AtomicBoolean();
      try (Source source = Follower.source(database.urlOfReader())) {
        long before = transactions(source.heartbeat());
        CompletableFuture<Void> writes =
            CompletableFuture.runAsync(
                () -> {
                  while (!done.get()) {
                    database.execute("insert into t values (''); do sleep(0.0002);".repeat(100));
                  }
                });
        for (int round = 0; round < 10; round++) {
          List<Object> values = new ArrayList<>();
          try (SourceSnapshot snapshot = source.openSnapshot();
              SourceSnapshot.Scan scan = snapshot.scan(new TableName(database.name(), "t"))) {
            scan.chunks().forEach(chunk -> chunk.read(row -> values.add(row[0])));
            assertThat(values.size()).isEqualTo(1 + transactions(snapshot.position()) - before);
            assertThat(values.contains("x".repeat(200000))).as("the large value").isTrue();
          }
        }
        done.set(true);
        writes.join();
      }
    }
  }

  @Test
  void aViewWithoutALockWaitsWhileAnXaTransactionMayBeCommitting() {
    try (MysqlServer server = MysqlServer.start(Flavour.MARIADB)) {
      MysqlDatabase database = server.newDatabase();
      String prepare = "xa start 'x'; insert into t values (1); xa end 'x'; xa prepare 'x'";
      database.execute("create table t (n int)", prepare, "xa commit 'x'", prepare);
      try (Source source = Follower.source(database.urlOfReader())) {
        assertThat(source.inspect().findings().toString())
            .contains("none is prepared", "Set sync_binlog");
        CompletableFuture<SourceSnapshot> opening =
            CompletableFuture.supplyAsync(source::openSnapshot);
        String looks =
            "select variable_value > 1 from information_schema.global_status where variable_name = 'com_xa_recover'";
        while (!opening.isDone() && database.value(looks).equals("0")) {
          database.execute("do sleep(0.05)");
        }
        database.execute("xa commit 'x'");
        List<Object> values = new ArrayList<>();
        try (SourceSnapshot snapshot = opening.join();
            SourceSnapshot.Scan scan = snapshot.scan(new TableName(database.name(), "t"))) {
          scan.chunks().forEach(chunk -> chunk.read(row -> values.add(row[0])));
        }
        assertThat(values).hasSize(2);
      }
    }
  }

  @Test
  void aFilterOfTheLogIsRefusedAndAmazonsRetentionIsReadFromItsOwnSetting() {
    try (MysqlServer server = MysqlServer.start(Flavour.MARIADB, "--binlog-ignore-db=scratch")) {
      MysqlDatabase database = server.newDatabase();
      database.execute(
          "create table mysql.rds_configuration (name text, value text)",
          "insert into mysql.rds_configuration values ('binlog retention hours', null)");
      try (Source source = Follower.source(database.url())) {
        assertThatThrownBy(source::discoverTables).hasMessageContaining("binlog_ignore_db is set");
        assertThat(source.inspect().findings().toString())
            .contains("keeps the binary log for only 0 h", "rds_set_configuration")
            .doesNotContain("168 h");

        database.execute("update mysql.rds_configuration set value = '72'");
        assertThat(source.inspect().findings().toString()).contains("binary log for 72 h");
      }
    }
  }

  @Test
  void aDeletedDomainKeepsPositionsInOrderAndOneThatIsUsedAgainIsAGap() {
    try (MysqlServer server = MysqlServer.start(Flavour.MARIADB)) {
      MysqlDatabase database = server.newDatabase();
      String inDomain = "set gtid_domain_id = 5; insert into t values (5), (5); delete from t";
      database.execute("create table t (n int)", inDomain);
      LogPosition before;
      LogPosition after;
      String memory;
      try (Follower follower = new Follower(database, "t")) {
        database.execute("flush binary logs; insert into t values (1)");
        assertThat(follower.catchUp()).isEmpty();
        before = follower.position();
        purgeAllButTheLastFile(database);
        database.execute("flush binary logs delete_domain_id = (5); insert into t values (2)");

        assertThat(follower.catchUp()).isEmpty();
        assertThat(follower.rows()).hasSize(2);
        after = follower.position();
        memory = follower.source().schemaHistory().orElseThrow();
      }
      try (Source restarted = Follower.source(database.url())) {
        restarted.checkLog(before);
        try (SourceSnapshot snapshot = restarted.openSnapshot()) {
          assertThat(snapshot.position()).isEqualByComparingTo(after).isGreaterThan(before);
        }
      }
      database.execute(inDomain);
      try (Source unaware = Follower.source(database.url());
          Source aware = Follower.source(database.url())) {
        aware.restoreSchemaHistory(memory);
        assertThatThrownBy(() -> unaware.checkLog(before)).hasMessageContaining("used again");
        assertThatThrownBy(() -> aware.checkLog(after)).hasMessageContaining("used again");
      }
    }
  }

  /** MariaDB keeps a file until InnoDB has flushed its transactions. */
  private static void purgeAllButTheLastFile(MysqlDatabase database) {
    String purge = "purge binary logs to '%s'".formatted(database.value("show master status"));
    while (database.query("show binary logs").size() > 1) {
      database.execute("flush no_write_to_binlog engine logs; do sleep(0.05)", purge);
    }
  }

  private static long transactions(LogPosition position) {
    return ((BinlogPosition) position).gtids().count();
  }

  private static void switchGtids(Follower follower, MysqlDatabase database, String... modes) {
    for (String mode : modes) {
      database.execute("set global gtid_mode = " + mode, "insert into t values (1)");
      follower.reopen();
      assertThat(follower.catchUp()).isEmpty();
    }
  }
}
