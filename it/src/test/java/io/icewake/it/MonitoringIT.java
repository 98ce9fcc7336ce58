package io.icewake.it;

import static io.icewake.testing.HttpTestClient.metric;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Browser;
import io.icewake.testing.Database;
import io.icewake.testing.HttpTestClient;
import io.icewake.testing.PostgresServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MonitoringIT {
  private static final String NAME = "<b>x</b>";
  private static final String KEY = "<img src=x onerror=alert(1)>";

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void metricsHealthPageAndLogFollowASuspensionAndAnOutage() throws Exception {
    try (PostgresServer server = PostgresServer.start();
        Browser browser = new Browser(harness.folder("browser"))) {
      Database source = server.newDatabase();
      source.execute(
          "create table \"%s\" (id text primary key, price numeric(5, 2))".formatted(NAME),
          "insert into \"%s\" values ('%s', 1), ('other', 1)".formatted(NAME, KEY),
          "create table fragile (id numeric(5, 2) primary key)");
      Product product =
          harness.product(source).set("http.listen", 0).environment("ICEWAKE_LOG_FORMAT", "json");
      Command daemon = product.start();
      HttpTestClient port = port(daemon);
      product.awaitMirrored(daemon, "public.fragile");
      product.command("changes", "public.fragile", "--consumer", "search").assertExit(0);
      daemon.awaitOutput(NAME + ": copy published");
      awaitHealth(daemon, port, "ok");
      assertThat(codes(port)).containsExactly(200, 200, 200);

      String update = "update \"%s\" set price = %s where id = '%s';";
      source.execute(
          update.formatted(NAME, "2", KEY).repeat(49) + update.formatted(NAME, "'NaN'", KEY));
      daemon.await(
          "the changes",
          () ->
              metric(port.get("/metrics").body(), "icewake_table_rejected_values_total", NAME)
                  == 1);
      String scrape = port.get("/metrics").body();
      assertThat(metric(scrape, "icewake_table_changes_total", NAME)).isEqualTo(50);
      assertThat(metric(scrape, "icewake_table_deletes_total", NAME, "position")).isEqualTo(1);
      assertThat(metric(scrape, "icewake_table_commit_seconds_count", NAME)).isEqualTo(2);
      assertThat(List.of("commit_seconds_sum", "index_bytes"))
          .allMatch(name -> metric(scrape, "icewake_table_" + name, NAME) > 0);
      assertThat(metric(scrape, "icewake_table_lag_seconds", NAME)).isNotNaN();
      assertThat(metric(scrape, "icewake_retained_log_bytes")).isNotNaN();
      browser.open(port.url());
      browser.awaitText("#hot code", KEY);
      browser.awaitText("#warnings", NAME + " has had 1 value");
      browser.awaitText("#lag", "peak");
      browser.awaitText("#consumers .pill", "current");
      assertThat(browser.texts("main b, main img")).isEmpty();

      source.execute("insert into fragile values ('NaN')");
      assertThat(awaitHealth(daemon, port, "degraded").toString())
          .contains("icewake resync public.fragile");
      assertThat(codes(port)).containsExactly(503, 200, 200);
      assertThat(metric(port.get("/metrics").body(), "icewake_table_suspended", "fragile"))
          .isEqualTo(1);
      browser.awaitText("#warnings", "public.fragile is suspended");
      assertThat(
              new ObjectMapper()
                  .readTree(port.get("/status.json").body())
                  .at("/report/tables")
                  .findValuesAsText("code"))
          .hasSize(1);

      server.crash();
      assertThat(awaitHealth(daemon, port, "retrying").toString())
          .doesNotContain(server.password());
      assertThat(codes(port)).containsExactly(503, 503, 200);
      assertThat(port.get("/v1/namespaces/public/tables/fragile").status()).isEqualTo(200);
      browser.awaitText("#health", "outage");
      server.resume();
      awaitHealth(daemon, port, "degraded");
      assertThat(browser.errors()).isEmpty();

      assertThat(levels(daemon.terminate().assertExit(0))).containsOnly("INFO", "WARN");
      assertThat(daemon.err()).contains("\"code\":\"SOURCE_UNAVAILABLE\"");
      assertThat(levels(product.set("commit.interval", "soon").start().assertExit(2)))
          .containsExactly("ERROR");
      assertThat(product.environment("ICEWAKE_LOG_FORMAT", "xml").start().assertExit(2).err())
          .contains("text or json");
    }
  }

  @Test
  void aTakenPortStopsOnlyTheDaemonAndASecondDaemonHearsOfTheFirst() throws IOException {
    Database source = harness.database();
    source.execute("create table items (id int primary key)");
    Product product = harness.product(source);
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      product.set("http.listen", taken.getLocalPort());
      assertThat(product.start().assertExit(2).err())
          .contains("port " + taken.getLocalPort(), "set http.listen")
          .hasLineCount(1);
      assertThat(
              source.query(
                  "select 1 from pg_replication_slots where database = current_database()"))
          .isEmpty();
      product.runOnce();
      product.command("resync", "public.items").assertExit(0);
    }

    Command first = product.set("http.listen", 0).start();
    HttpTestClient port = port(first);
    awaitHealth(first, port, "ok");
    Command second = product.set("http.listen", URI.create(port.url()).getPort()).start();

    assertThat(second.assertExit(2).err())
        .contains("already running this pipeline (process " + first.pid());
    first.terminate().assertExit(0);
  }

  private static HttpTestClient port(Command daemon) {
    Pattern announced = Pattern.compile("catalog at (http://[\\d.:]+)");
    daemon.await("the port", () -> announced.matcher(daemon.err()).find());
    return new HttpTestClient(
        announced.matcher(daemon.err()).results().findFirst().orElseThrow().group(1));
  }

  private static JsonNode awaitHealth(Command daemon, HttpTestClient port, String status) {
    daemon.await(status, () -> port.get("/health").json().get("status").asText().equals(status));
    return port.get("/health").json();
  }

  private static List<Integer> codes(HttpTestClient port) {
    return Stream.of("/health", "/health/ready", "/health/live")
        .map(path -> port.get(path).status())
        .toList();
  }

  private static List<String> levels(Command command) throws IOException {
    List<String> levels = new ArrayList<>();
    for (String line : command.err().lines().toList()) {
      JsonNode entry = new ObjectMapper().readTree(line);
      assertThat(Instant.parse(entry.get("time").asText())).isBeforeOrEqualTo(Instant.now());
      assertThat(entry.get("message").asText()).isNotBlank();
      levels.add(entry.get("level").asText());
    }
    return levels;
  }
}
