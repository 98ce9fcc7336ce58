package io.icewake.it.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Servers that crash, hand over to a replica, or lose their log. */
class ServersIT {
  private static final List<String> TABLE = List.of("t");
  private static final String CREATE = "create table t (v int); insert into t values (1)";

  @RegisterExtension final TestHarness harness = new TestHarness();

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aPromotedReplicaCarriesOnAndAServerThatLacksATransactionIsRefused(Flavour flavour) {
    try (MysqlServer primary = MysqlServer.start(flavour);
        MysqlServer replica = primary.replica("--log-slave-updates")) {
      MysqlDatabase before = primary.newDatabase();
      MysqlDatabase after = new MysqlDatabase(replica, before.name());
      before.execute(CREATE, "flush binary logs");
      Product product = harness.product().set("source.url", before.url());
      Command daemon = product.start();
      before.execute("insert into t values (2)");
      new Oracle(before, product).awaitMirrored(daemon, TABLE);
      daemon.kill();
      before.execute("insert into t values (3); alter table t add w text first");
      replica.promoteAfter(primary);
      after.execute("insert into t values ('new', 4)");

      assertThat(product.set("source.url", after.url()).runOnce().output())
          .doesNotContain("copied");
      new Oracle(after, product).assertMirrored(TABLE);

      before.execute("insert into t values ('old', 5), ('old', 6)", "delete from t where v = 1");
      assertThat(
              product
                  .set("source.url", before.url())
                  .command("run", "--once")
                  .assertExit(2)
                  .output())
          .contains("the server lacks", "resync --all");
      product.command("resync", "--all").assertExit(0);
      new Oracle(before, product).assertMirrored(TABLE);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aCrashNeedsNothingButAPurgedOrResetLogIsRefusedWithTheGap(Flavour flavour) {
    try (MysqlServer server = MysqlServer.start(flavour)) {
      MysqlDatabase source = server.newDatabase();
      source.execute(CREATE);
      Product product = harness.product().set("source.url", source.url());
      Oracle oracle = new Oracle(source, product);
      Command daemon = product.start();
      oracle.awaitMirrored(daemon, TABLE);
      server.crash();
      server.resume();
      source.execute("insert into t values (2)");
      oracle.awaitMirrored(daemon, TABLE);
      daemon.terminate().assertExit(0);
      assertThat(daemon.output()).doesNotContain("copied again");

      source.execute("insert into t values (3)");
      purge(source);
      assertThat(product.command("run", "--once").assertExit(2).output())
          .containsPattern("position binlog\\.000002:\\d+.*purged.*binlog\\.000003.*resync --all");
      product.command("resync", "--all").assertExit(0);
      oracle.assertMirrored(TABLE);

      source.execute(flavour == Flavour.MYSQL ? "reset binary logs and gtids" : "reset master");
      source.execute("flush binary logs", "flush binary logs");
      IntStream.range(0, 20).forEach(v -> source.execute("insert into t values (" + v + ")"));
      assertThat(product.command("check").assertExit(2).output())
          .contains("was reset", "resync --all");
    }
  }

  @Test
  void aPurgeOfTheLogThatIsHeldForOneTableCostsOnlyThatTableACopy() throws IOException {
    try (MysqlServer server = MysqlServer.start(Flavour.MARIADB)) {
      MysqlDatabase source = server.newDatabase();
      source.execute(
          CREATE, "create table held (id int primary key)", "insert into held values (1)");
      Product product = harness.product().set("source.url", source.url());
      Oracle oracle = new Oracle(source, product);
      product.runOnce();
      Path data = product.warehouse().resolve(source.name() + "/held/data");
      Path away = Files.move(data, data.resolveSibling("away"));
      Files.createFile(data);
      source.execute(
          "insert into held values (2)", "flush binary logs", "insert into t values (2)");
      product.command("run", "--once").assertExit(2);
      source.execute("insert into t values (3)");
      String last = source.query("show master status").get(0).get(0);
      while (source.query("show binary logs").size() > 1) {
        source.execute("purge binary logs to '" + last + "'");
      }
      Files.delete(data);
      Files.move(away, data);

      assertThat(product.command("check").assertExit(0).out())
          .contains("no longer has the log that was held");
      assertThat(product.runOnce().err())
          .contains(".held: copy published")
          .doesNotContain(".t: copy published");
      oracle.assertMirrored(List.of("t", "held"));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aRunningDaemonOutlivesAPurgeButNotTransactionsThatWereNeverLogged(Flavour flavour) {
    try (MysqlServer server = MysqlServer.start(flavour)) {
      MysqlDatabase source = server.newDatabase();
      source.execute(CREATE);
      Product product = harness.product().set("source.url", source.url());
      Oracle oracle = new Oracle(source, product);
      Command daemon = product.start();
      oracle.awaitMirrored(daemon, TABLE);
      source.execute("insert into t values (2)");
      oracle.awaitMirrored(daemon, TABLE);
      purge(source);
      source.execute("create table later (v int); insert into later values (1)");
      oracle.awaitMirrored(daemon, List.of("later"));
      assertThat(daemon.output()).doesNotContain("Attempt");

      // The dump of another server begins with this.
      source.execute(
          flavour == Flavour.MYSQL
              ? "set global gtid_purged = '+11111111-1111-1111-1111-111111111111:1-100'"
              : "set global gtid_slave_pos = '7-7-100'");

      assertThat(daemon.assertExit(2).output()).contains("never logged", "resync --all");
      product.command("resync", "--all").assertExit(0);
      source.execute("flush binary logs", "insert into t values (3)");
      product.runOnce();
      oracle.assertMirrored(TABLE);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aMemoryTableIsEmptiedWithItsServerThoughNothingHasUsedItSince(Flavour flavour) {
    try (MysqlServer server = MysqlServer.start(flavour)) {
      MysqlDatabase source = server.newDatabase();
      source.execute("create table t (v int) engine memory; insert into t values (1)");
      Product product = harness.product().set("source.url", source.url());
      product.runOnce();
      server.crash();
      server.resume();

      product.runOnce();

      assertThat(new Oracle(source, product).mirrored("t").values()).isEmpty();
    }
  }

  @Test
  void aReplicaThatFiltersWhatItAppliesServesAsTheSource() {
    try (MysqlServer primary = MysqlServer.start(Flavour.MARIADB);
        MysqlServer replica =
            primary.replica("--log-slave-updates", "--replicate-wild-ignore-table=%.noise")) {
      MysqlDatabase written = primary.newDatabase();
      MysqlDatabase source = new MysqlDatabase(replica, written.name());
      Product product = harness.product().set("source.url", source.url());
      for (String change : List.of(CREATE, "insert into t values (2)")) {
        written.execute(change, "create or replace table noise (v int)");
        String end = written.query("select @@gtid_binlog_pos").get(0).get(0);
        replica.admin().query("select master_gtid_wait('%s', 60)".formatted(end));

        assertThat(product.runOnce().output()).doesNotContain("Attempt");
        new Oracle(source, product).assertMirrored(TABLE);
      }
    }
  }

  /** The server keeps a file for as long as a reader or a recovery could need it. */
  private static void purge(MysqlDatabase source) {
    source.execute("flush binary logs");
    while (source.query("show binary logs").size() > 1) {
      List<List<String>> files = source.query("show binary logs");
      source.execute("purge binary logs to '" + files.get(files.size() - 1).get(0) + "'");
      LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
    }
  }
}
