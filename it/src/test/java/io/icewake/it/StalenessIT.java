package io.icewake.it;

import static io.icewake.testing.HttpTestClient.metric;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.HttpTestClient;
import io.icewake.testing.TcpProxy;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A table that is not kept up to date says so. */
class StalenessIT {
  private static final Pattern PORT = Pattern.compile("catalog at (http://[\\d.:]+)");

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void lagGrowsAndTheRetainedLogIsUnknownWhileTheSourceIsSilent() throws IOException {
    Database source = harness.database();
    source.execute("create table items (id int primary key)");
    try (TcpProxy path = new TcpProxy(source.server().port())) {
      Product product =
          harness.product(source).set("source.url", path.url(source)).set("http.listen", 0);
      Command daemon = product.start();
      daemon.await("the port", () -> PORT.matcher(daemon.err()).find());
      HttpTestClient port =
          new HttpTestClient(
              PORT.matcher(daemon.err()).results().findFirst().orElseThrow().group(1));
      daemon.await("health", () -> port.get("/health").status() == 200);
      product.awaitMirrored(daemon, "public.items");

      path.fallSilent();
      Instant silent = Instant.now();
      source.execute("insert into items values (1)");
      daemon.await("health to fail", () -> port.get("/health").status() == 503);

      double unseen = Duration.between(silent, Instant.now()).toSeconds() - 2;
      String scrape = port.get("/metrics").body();
      assertThat(metric(scrape, "icewake_table_lag_seconds", "items")).isGreaterThan(unseen);
      assertThat(metric(scrape, "icewake_retained_log_bytes")).isNaN();
      assertThat(port.get("/health").body()).contains("behind the source");
    }
  }

  @Test
  void aTableThatWasMirroredIsNamedWhileExcludedAndSuspendedIfItCannotComeBack() {
    Database source = harness.database();
    source.execute(
        "create table a (id int primary key); create table b (id int primary key)",
        "create table c (id int primary key); create publication theirs for table a, b, c");
    Product product = harness.product(source).set("source.publication", "theirs");
    product.runOnce();

    source.execute("alter publication theirs drop table b, c", "insert into b values (1)");
    product.set("source.exclude", List.of("public.b", "public.c")).runOnce();
    assertThat(product.command("status").assertExit(0).out())
        .contains("Iceberg table public.b is stale", "Iceberg table public.c is stale");

    product.set("source.exclude", List.of()).setForTable("public.c", "name", "public.d");
    assertThat(product.command("run", "--once").assertExit(2).err())
        .contains("public.b is suspended", "public.c is suspended");

    source.execute("alter publication theirs add table b, c");
    product.runOnce();
    product.assertMirrored("public.b");
    assertThat(product.command("status").assertExit(0).out())
        .contains("Iceberg table public.c is stale")
        .doesNotContain("public.b is stale");
  }
}
