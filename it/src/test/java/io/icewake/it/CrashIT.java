package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("core")
class CrashIT {
  private static final int KILLS = Integer.getInteger("kills", 6);
  private static final long SEED = Long.getLong("seed", 1);
  private static final List<String> STRATEGIES = List.of("adaptive", "mixed", "position");

  private static final Pattern COMMITS =
      Pattern.compile("(?s)\\A(?=.*accounts: \\d+ changes)(?=.*journal: \\d+ changes)");

  @RegisterExtension final TestHarness harness = new TestHarness();

  @ParameterizedTest(name = "format {0}")
  @ValueSource(ints = {2, 3})
  void everySnapshotIsATrueStateThoughTheDaemonIsKilledUnderLoad(int format)
      throws InterruptedException {
    System.out.println("Seed " + SEED);
    Random random = new Random(SEED + format);
    Database source = harness.database();
    // Commits follow each other so closely that most kills fall inside one.
    Product product =
        harness
            .product(source)
            .set("target.format-version", format)
            .set("commit.interval", "100ms")
            .setForTable("public.journal", "mode", "history");

    LedgerWorkload ledger = new LedgerWorkload(source, random.nextLong());
    try (ledger) {
      killWhileItSetsUp(product);
      for (int kill = 0; kill < KILLS; kill++) {
        Command daemon = product.set("index.deletes", STRATEGIES.get(kill % 3)).start();
        daemon.await("commits from the log", () -> COMMITS.matcher(daemon.err()).find());
        Thread.sleep(random.nextInt(1000));
        assertThat(daemon.isAlive()).as("%s", daemon).isTrue();
        daemon.kill();
      }
    }
    product.runOnce();

    product.assertMirrored("public.accounts");
    Comparison.assertSameRows(
        source, "journal", product.mirror().rows("public.journal").select("number"));
    Table accounts = product.mirror().table("public.accounts");
    List<Integer> numbers = new ArrayList<>();
    for (Snapshot snapshot : WarehouseReader.history(accounts)) {
      Rows rows = WarehouseReader.rows(accounts, snapshot);
      numbers.add(number(rows));
      List<List<String>> sorted = new ArrayList<>(rows.values());
      sorted.sort(Comparator.comparing(row -> Integer.valueOf(row.get(0))));
      assertThat(sorted).as("%s", snapshot).isEqualTo(ledger.accountsAfter(number(rows)));
    }
    assertThat(numbers).isSorted().hasSizeGreaterThan(KILLS);
  }

  private static void killWhileItSetsUp(Product product) {
    Command daemon = product.start();
    daemon.await("a first table", () -> !product.mirror().tables().isEmpty());
    daemon.kill();
  }

  private static int number(Rows accounts) {
    List<String> found = accounts.where("id", "0").column("balance");
    assertThat(found).as("row 0").hasSize(1);
    return Integer.parseInt(found.get(0));
  }
}
