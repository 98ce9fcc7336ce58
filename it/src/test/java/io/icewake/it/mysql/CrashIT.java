package io.icewake.it.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CrashIT {
  private static final int KILLS = Integer.getInteger("kills", 3);
  private static final long SEED = Long.getLong("seed", 1);
  private static final Pattern COMMITS =
      Pattern.compile("(?s)\\A(?=.*accounts: \\d+ changes)(?=.*slips: \\d+ changes)");

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  @Tag("core")
  void everySnapshotOfMariadbIsATrueStateThoughTheDaemonIsKilled() throws InterruptedException {
    killUnderLoad(Flavour.MARIADB);
  }

  /** MySQL 8.0 has no GTIDs here, and its user may take only table locks. */
  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "MARIADB")
  void everySnapshotOfMysqlIsATrueStateThoughTheDaemonIsKilled(Flavour flavour)
      throws InterruptedException {
    killUnderLoad(flavour);
  }

  private void killUnderLoad(Flavour flavour) throws InterruptedException {
    System.out.println("Seed " + SEED);
    Random random = new Random(SEED);
    MysqlDatabase source = MysqlServer.shared(flavour).newDatabase();
    Product product =
        harness
            .product()
            .set(
                "source.url",
                flavour == Flavour.MYSQL_8 ? source.urlOfReader("lock tables") : source.url())
            .set("commit.interval", "100ms");

    BankWorkload bank = new BankWorkload(source, random.nextLong());
    try (bank) {
      for (int kill = 0; kill < KILLS; kill++) {
        Command daemon = product.start();
        daemon.await("commits from the log", () -> COMMITS.matcher(daemon.err()).find());
        source.execute("flush binary logs");
        if (kill == 1) {
          product.command("resync", "--all").assertExit(0);
          product.command("verify").assertExit(0);
        }
        Thread.sleep(random.nextInt(1000));
        assertThat(daemon.isAlive()).as("%s", daemon).isTrue();
        daemon.kill();
      }
    }
    assertThat(product.runOnce().output()).doesNotContain("copied again");

    new Oracle(source, product).assertMirrored(List.of("accounts", "slips"));
    Table accounts = product.mirror().table(source.name() + ".accounts");

    assertThat(
            WarehouseReader.history(accounts).stream()
                .map(one -> bank.transactionsOf(WarehouseReader.rows(accounts, one))))
        .isSorted()
        .hasSizeGreaterThan(KILLS);
  }
}
