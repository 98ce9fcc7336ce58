package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hadoop.HadoopCatalog;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The commands around {@code run}, as a new user meets them. */
class CommandsIT {
  private static final String PASSWORD = "s3cret-p@ss%word";
  private static final String ORDERS =
      "create table orders (id int primary key, note text);"
          + " insert into orders select n, 'x' from generate_series(1, 20) n";

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  @Tag("core")
  void aUserWithNoPrivilegesGetsFromInitToTeardownWithOneScriptAndNoPasswordShows()
      throws IOException {
    // The script changes the server's own settings.
    try (PostgresServer server = PostgresServer.start()) {
      fromInitToTeardown(server.newDatabase());
    }
  }

  private void fromInitToTeardown(Database source) throws IOException {
    String user = role(source, "");
    source.execute(
        ORDERS,
        "create schema \"Odd one\"; create table \"Odd one\".\"a;\n--b\" (id int primary key)",
        "create table loose (n int); insert into loose values (1), (1)",
        "create unlogged table scratch (n int); insert into scratch values (2)",
        "create table guarded (id int primary key); insert into guarded values (3)",
        "alter table guarded enable row level security",
        "create table events (id int primary key) partition by hash (id)",
        "create table events_0 partition of events for values with (modulus 1, remainder 0)",
        "insert into events values (4)");
    Path folder = harness.folder("user");
    List<Command> all = new ArrayList<>();
    Function<String, Command> icewake =
        words -> {
          all.add(in(folder, Map.of("DB_PASSWORD", PASSWORD), words.split(" ")));
          return all.get(all.size() - 1);
        };

    all.add(in(folder, Map.of(), "init", source.url(user, PASSWORD)).assertExit(0));
    assertThat(all.get(0).out()).contains("export DB_PASSWORD=", "may not read the log");
    Files.writeString(
        folder.resolve("icewake.yaml"), "http: {listen: 'off'}\n", StandardOpenOption.APPEND);
    String script = icewake.apply("check --sql").assertExit(2).out();
    assertThat(folder.resolve("warehouse")).doesNotExist();
    assertThat(objects(source)).isEmpty();

    source
        .server()
        .run(
            "psql",
            "-X",
            "-v",
            "ON_ERROR_STOP=1",
            "-d",
            source.url(),
            "-f",
            source.server().write(user + ".sql", script).toString());
    assertThat(icewake.apply("check").assertExit(0).out())
        .contains("[ ok ] tables", "6 of 6 included tables");
    icewake.apply("run --once").assertExit(0);
    source.execute("update orders set note = 'y' where id < 5", "delete from events");
    icewake.apply("run --once").assertExit(0);

    WarehouseReader mirror = new WarehouseReader(folder.resolve("warehouse"));
    for (String table : List.of("orders", "loose", "scratch", "guarded", "events")) {
      Comparison.assertSameRows(source, "public." + table, mirror.rows("public." + table));
    }
    assertThat(icewake.apply("status").assertExit(0).out()).contains("Odd one.a;\\x0a--b");
    icewake.apply("teardown --yes").assertExit(0);
    assertThat(objects(source)).isEmpty();
    icewake.apply("check " + source.url(user, PASSWORD)).assertExit(2);
    assertThat(all).allSatisfy(command -> assertThat(command.output()).doesNotContain("s3cret"));
    try (Stream<Path> files = Files.walk(folder)) {
      assertThat(files.filter(Files::isRegularFile))
          .allSatisfy(
              file ->
                  assertThat(file).content(StandardCharsets.ISO_8859_1).doesNotContain("s3cret"));
    }
  }

  @Test
  void anAdministratorsPublicationServesAReaderAndOutlivesTeardown() {
    Database source = harness.database();
    String user = role(source, "replication");
    source.execute(
        ORDERS,
        "create table unpublished (id int primary key)",
        "grant select on orders, unpublished to " + user,
        "create publication theirs for table orders with (publish_via_partition_root = true)");
    Product product =
        harness
            .product(source)
            .set("source.url", source.url(user, PASSWORD))
            .set("source.publication", "theirs");

    product.runOnce();
    product.assertMirrored("public.orders");
    assertThat(json(product.command("status", "--json")).path("tables"))
        .extracting(table -> table.path("table").asText(), table -> table.path("phase").asText())
        .containsExactly(
            tuple("public.orders", "streaming"), tuple("public.unpublished", "left out"));

    assertThat(product.command("teardown", "--yes").assertExit(0).out())
        .contains("Dropped the slot", "Left the publication theirs");
    assertThat(objects(source)).containsExactly("theirs");
  }

  @Test
  void teardownAsksSparesALiveDaemonAndLeavesAWayBack() {
    Database source = harness.database();
    String user = role(source, "replication");
    source.execute(
        ORDERS,
        "create role %1$s_owner; alter table orders owner to %1$s_owner; grant %1$s_owner to %1$s"
            .formatted(user),
        "grant create on database %s to %s".formatted(source.name(), user));
    Product product = harness.product(source).set("source.url", source.url(user, PASSWORD));
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.orders");

    assertThat(product.command("teardown", "--yes").assertExit(2).err())
        .contains("process " + daemon.pid());
    daemon.kill();
    assertThat(product.command("teardown").assertExit(2).output()).contains("[y/N]", "--yes");
    assertThat(objects(source)).hasSize(2);

    Command agreed =
        harness.start(
            new ProcessBuilder(
                "bash",
                "-c",
                "echo y | \"$0\" teardown -c \"$1\"",
                TestHarness.launcher().toString(),
                product.settingsFile().toString()));
    assertThat(agreed.assertExit(0).out()).contains("resync --all");
    assertThat(objects(source)).isEmpty();
    product.assertMirrored("public.orders");

    source.execute("delete from orders where id > 10");
    assertThat(product.command("status").assertExit(0).out()).contains("Stopped", "resync --all");
    assertThat(product.command("check").assertExit(2).out())
        .contains("[FAIL] source", "resync --all");
    product.command("resync", "--all").assertExit(0);
    product.assertMirrored("public.orders");
  }

  @Test
  @Tag("core")
  void statusFollowsADaemonAndOutlivesItAndItsSource() throws IOException {
    Database source = harness.database();
    source.execute(
        ORDERS,
        "create table people (email text primary key, amount numeric(5, 2))",
        "insert into people values ('ann@example.org', 1), ('bob@example.org', 'NaN')",
        "create table gone (id int primary key)");
    Product product =
        harness
            .product(source)
            .set("hash-secret", "a secret for the test")
            .setForTable("public.people", "columns", Map.of("email", "hash"));
    assertThat(product.command("status").assertExit(0).out()).contains("never run");
    assertThat(product.warehouse()).doesNotExist();

    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.orders", "public.gone");
    Command watch = product.command("status", "--watch", "--json");
    for (int change = 0; change < 10; change++) {
      source.execute(
          "update orders set note = '%d' where id = 7; update people set amount = %1$d where amount <> 'NaN'"
              .formatted(change));
    }
    source.execute("drop table gone");
    watch.awaitOutput("\"ended\"");
    assertThat(watch.terminate().assertExit(0).out()).contains("\"state\":\"running\"");
    daemon.terminate().assertExit(0);

    JsonNode report = json(product.command("status", "--json"));
    assertThat(report.path("state").asText()).isEqualTo("stopped");
    assertThat(report.path("retainedLogBytes").isNumber()).isTrue();
    JsonNode orders = report.at("/tables/1");
    assertThat(orders.path("rows").asLong()).isEqualTo(20);
    assertThat(orders.at("/deletes/position").asLong() + orders.at("/deletes/avoided").asLong())
        .isEqualTo(10);
    assertThat(orders.at("/hotKeys/0/key").asText()).isEqualTo("7");
    assertThat(10L)
        .isBetween(
            orders.at("/hotKeys/0/atLeast").asLong(), orders.at("/hotKeys/0/atMost").asLong());
    assertThat(report.at("/tables/2/rejectedValues").asLong()).isEqualTo(1);
    assertThat(report.at("/tables/2/hotKeys")).isNotEmpty();
    assertThat(report + watch.out()).doesNotContain("example.org");
    assertThat(report.at("/consistent/snapshots"))
        .hasSize(2)
        .allSatisfy(
            member ->
                assertThat(member.path("snapshotId").asLong())
                    .isEqualTo(
                        product
                            .mirror()
                            .table(member.path("table").asText())
                            .currentSnapshot()
                            .snapshotId()));

    try (Socket silent = new Socket()) {
      // Bound and not listening, so that connections are refused.
      silent.bind(new InetSocketAddress("127.0.0.1", 0));
      product.set(
          "source.url",
          "postgresql://cdc@127.0.0.1:%d/%s".formatted(silent.getLocalPort(), source.name()));
      assertThat(product.command("status").assertExit(0).out())
          .contains("public.gone is ended", "The retained log is unknown");
      assertThat(product.command("check").assertExit(3).out())
          .contains("[FAIL] source", "[skip] tables", "[ ok ] catalog");
    }
  }

  @Test
  void checkNamesEveryFaultTogetherAndTouchesNothing() throws IOException {
    Database source = harness.database();
    source.execute(
        ORDERS,
        "create table taken (id int primary key)",
        "create table words (word text primary key)",
        "insert into words select n from generate_series(1, 5000) n; analyze words");
    Product product =
        harness
            .product(source)
            .set("target.catalog.type", "hadoop")
            .set("index.memory", "64KiB")
            .setForTable("public.orders", "partition-by", "day(note)");
    try (HadoopCatalog catalog =
        new HadoopCatalog(new Configuration(), "file:" + product.warehouse())) {
      catalog.createTable(
          TableIdentifier.of("public", "taken"),
          new Schema(Types.NestedField.optional(1, "id", Types.IntegerType.get())));
    }
    List<Path> before = files(product.warehouse());

    JsonNode report =
        new ObjectMapper().readTree(product.command("check", "--json").assertExit(2).out());

    assertThat(report.at("/stages/2/findings"))
        .filteredOn(finding -> finding.path("result").asText().equals("error"))
        .extracting(finding -> finding.path("table").asText())
        .containsExactlyInAnyOrder("public.orders", "public.taken");
    assertThat(report.at("/stages/5/result").asText()).isEqualTo("warning");
    assertThat(files(product.warehouse())).isEqualTo(before);
    assertThat(objects(source)).isEmpty();
  }

  @Test
  void initWorksAroundCollidingNamesAndReplacesAFileOnlyWhenTold() throws IOException {
    Database source = harness.database();
    source.execute(
        ORDERS,
        "create table \"a*\" (id int primary key); create table \"a-\" (id int primary key)",
        "create table ab (id int primary key)");
    Path folder = harness.folder("user");
    Path file = Files.writeString(folder.resolve("icewake.yaml"), "mine");
    Map<String, String> password = Map.of("DB_PASSWORD", source.server().password());
    String url = source.url().replaceFirst(":[^:@]*@", "@");

    assertThat(in(folder, password, "init", url).assertExit(2).err()).contains("--force");
    assertThat(file).hasContent("mine");

    in(folder, password, "init", url, "--force").assertExit(0);
    assertThat(in(folder, password, "check").assertExit(0).out())
        .contains("2 of 2 included tables");
  }

  @Test
  void checkLeavesAnEmptyJdbcCatalogEmpty() {
    Database source = harness.database();
    Database catalog = harness.database();
    Product product =
        harness
            .product(source)
            .set(
                "target.catalog",
                Map.of(
                    "type",
                    "jdbc",
                    "uri",
                    catalog.jdbcUrl(),
                    "jdbc.user",
                    "postgres",
                    "jdbc.password",
                    catalog.server().password()));

    assertThat(product.command("check").assertExit(0).out())
        .contains("[ ok ] catalog", "No table is included");
    assertThat(catalog.query("select from pg_stat_user_tables")).isEmpty();
    assertThat(product.warehouse()).doesNotExist();
  }

  private Command in(Path folder, Map<String, String> environment, String... arguments) {
    ProcessBuilder builder =
        new ProcessBuilder(TestHarness.launcher().toString()).directory(folder.toFile());
    builder.command().addAll(List.of(arguments));
    builder.environment().putAll(environment);
    return harness.start(builder);
  }

  private static String role(Database source, String options) {
    String name = "cdc_" + source.name();
    source.execute("create role %s login %s password '%s'".formatted(name, options, PASSWORD));
    return name;
  }

  /** The database's slots and publications. */
  private static List<String> objects(Database source) {
    return source
        .query(
            "select slot_name from pg_replication_slots where database = current_database() union all select pubname from pg_publication")
        .stream()
        .map(row -> row.get(0))
        .toList();
  }

  private static List<Path> files(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.sorted().toList();
    }
  }

  private static JsonNode json(Command command) {
    try {
      return new ObjectMapper().readTree(command.assertExit(0).out());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
