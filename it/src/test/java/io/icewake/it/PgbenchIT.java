package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import io.icewake.testing.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("core")
class PgbenchIT {
  private static final String[] TABLES = {
    "public.pgbench_history",
    "public.pgbench_branches",
    "public.pgbench_tellers",
    "public.pgbench_accounts"
  };

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void theStandardWorkloadIsMirroredAndVerifiedWhileItRunsAndAfter() throws IOException {
    Database source = harness.database();
    pgbench(source, "--initialize", "--quiet").assertExit(0);
    source.execute("alter table pgbench_history replica identity full");
    Product product = harness.product(source);
    Command load = pgbench(source, "--client=3", "--rate=100", "--time=3600");
    awaitTransactions(load, source);
    Command daemon = product.start();
    for (String table : TABLES) {
      // A second snapshot follows the checkpoint that covers the first.
      daemon.await(
          "changes on top of the copy of " + table,
          () -> product.mirror().find(table).filter(PgbenchIT::hasLaterPosition).isPresent());
    }

    assertEqual(product);
    assertEqual(product);
    assertThat(daemon.isAlive()).as("%s", daemon).isTrue();

    daemon.kill();
    awaitTransactions(load, source);
    assertThat(assertEqual(product)).as("changes in flight with no daemon").isPositive();

    assertThat(load.isAlive()).as("%s", load).isTrue();
    load.kill();
    product.runOnce();
    assertThat(assertEqual(product)).as("changes in flight after catching up").isZero();
    product.assertMirrored(TABLES);
  }

  /** Returns the number of changes in flight. */
  private static long assertEqual(Product product) throws IOException {
    JsonNode report =
        new ObjectMapper().readTree(product.command("verify", "--json").assertExit(0).out());
    assertThat(report.get("tables").findValuesAsText("outcome")).hasSize(4).containsOnly("equal");
    return report.findValues("changesInFlight").stream().mapToLong(JsonNode::asLong).sum();
  }

  private static boolean hasLaterPosition(Table table) {
    return WarehouseReader.history(table).stream()
            .map(snapshot -> snapshot.summary().get("icewake.position"))
            .distinct()
            .count()
        > 1;
  }

  private static void awaitTransactions(Command load, Database source) {
    String count = "select count(*) from pgbench_history";
    long before = Long.parseLong(source.value(count));
    load.await("100 transactions", () -> Long.parseLong(source.value(count)) > before + 100);
  }

  private Command pgbench(Database source, String... arguments) {
    Path program = source.server().bin().resolve("pgbench");
    if (!Files.isExecutable(program)) {
      throw Tools.missing("pgbench");
    }
    ProcessBuilder builder = new ProcessBuilder(program.toString());
    builder.command().addAll(List.of(arguments));
    builder.command().add(source.url());
    return harness.start(builder);
  }
}
