package io.icewake.it.postgres;

import static io.icewake.testing.HttpTestClient.metric;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.HttpTestClient;
import io.icewake.testing.PostgresServer;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A daemon that was set up as the README says, with a role that owns no table. */
class LaterTablesIT {
  private static final Pattern PORT = Pattern.compile("catalog at (http://[\\d.:]+)");

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void healthShowsAnUnpublishedTableAndAStandbySettingUntilEachIsMended() {
    try (PostgresServer server = PostgresServer.start("max_slot_wal_keep_size = 1GB")) {
      Database source = server.newDatabase();
      source.execute(
          "create role cdc login password 'word'", "create table early (id int primary key)");
      Product product =
          harness
              .product(source)
              .set("source.url", source.url("cdc", "word"))
              .set("http.listen", 0);
      runScript(product, source);
      source.execute("create table keyless (id int)");
      Command daemon = product.start();
      daemon.await("the port", () -> PORT.matcher(daemon.err()).find());
      HttpTestClient port =
          new HttpTestClient(
              PORT.matcher(daemon.err()).results().findFirst().orElseThrow().group(1));
      product.awaitMirrored(daemon, "public.early");
      awaitHealth(daemon, port, "ok");

      source.execute("create table late (id int primary key)", "insert into late values (1)");

      assertThat(awaitHealth(daemon, port, "degraded").get("problems"))
          .singleElement()
          .asString()
          .contains("public.late", "check --sql");
      assertThat(metric(port.get("/metrics").body(), "icewake_table_awaiting_access", "late"))
          .isEqualTo(1);
      daemon.await(
          "the fix in status",
          () -> product.command("status").assertExit(0).out().contains("ALTER PUBLICATION"));
      runScript(product, source);
      product.awaitMirrored(daemon, "public.late", "public.keyless");
      awaitHealth(daemon, port, "ok");

      source.execute("alter system set synchronous_standby_names = '*'", "select pg_reload_conf()");
      assertThat(awaitHealth(daemon, port, "retrying").toString())
          .contains("synchronous_standby_names");
      source.execute("alter system reset synchronous_standby_names", "select pg_reload_conf()");
      source.execute("insert into late values (2)");
      product.awaitMirrored(daemon, "public.late");
    }
  }

  private static void runScript(Product product, Database source) {
    Command check = product.command("check", "--sql");
    check.exitCode();
    source.execute(
        check
            .out()
            .lines()
            .filter(line -> !line.isEmpty() && !line.startsWith("--"))
            .toArray(String[]::new));
  }

  private static JsonNode awaitHealth(Command daemon, HttpTestClient port, String status) {
    daemon.await(status, () -> port.get("/health").json().get("status").asText().equals(status));
    return port.get("/health").json();
  }
}
