package io.icewake.it.postgres;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Values, with the server and the JVM set to print and parse them in every wrong way. */
class TypesIT {
  private static final String PLACEHOLDER = "__debezium_unavailable_value";
  private static final List<SampleType> TYPES =
      Stream.concat(SampleType.ALL.stream(), Stream.of(SampleType.VECTOR)).toList();

  private static PostgresServer server;

  @RegisterExtension final TestHarness harness = new TestHarness();

  private Database source;
  private Product product;

  @BeforeAll
  static void startServer() {
    server =
        PostgresServer.start(
            18,
            "timezone = 'Asia/Kathmandu'",
            "datestyle = 'German, DMY'",
            "intervalstyle = sql_standard",
            "bytea_output = escape",
            "extra_float_digits = -3");
    // The comparison's own sessions must print every digit, and parse intervals as usual.
    server
        .database("postgres")
        .execute(
            "alter role postgres set extra_float_digits = 1",
            "alter role postgres set intervalstyle = postgres",
            "create role cdc superuser login password 'secret'");
  }

  @AfterAll
  static void stopServer() {
    if (server != null) {
      server.close();
    }
  }

  @BeforeEach
  void createDatabase() {
    source = server.newDatabase();
    source.execute("create extension vector; " + SampleType.SET_UP);
    product = harness.product(source).set("source.url", source.url("cdc", "secret"));
  }

  @Test
  void everyTypeIsTheSameByCopyAndByLogAndInSparkAndTrino() {
    source.execute(
        "create table t (id int primary key, %s)".formatted(columns(TYPES)),
        "select setseed(0.25); insert into t select g, %s from generate_series(1, 40) g"
            .formatted(values(TYPES, SampleType::any)),
        "insert into t (id) values (41)");
    runIn("Pacific/Chatham", "ar", "EG");
    source.execute(
        "create temporary table again as table t; update again set id = -id; insert into t table again");
    runIn("America/St_Johns", "tr", "TR");

    product.assertMirrored("public.t");
    Rows rows = product.mirror().rows("public.t");
    for (int id = 1; id <= 41; id++) {
      assertThat(rows.where("id", "-" + id).values().get(0).subList(1, TYPES.size() + 1))
          .isEqualTo(rows.where("id", "" + id).values().get(0).subList(1, TYPES.size() + 1));
    }
    assertThat(
            product.mirror().table("public.t").schema().columns().stream()
                .skip(1)
                .map(field -> field.type().toString()))
        .containsExactlyElementsOf(TYPES.stream().map(SampleType::iceberg).toList());
    Comparison.assertSameRows(source, "t", product.spark().sql("table public.t"));
    Comparison.assertSameRows(source, "t", product.trino().sql("table public.t"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"adaptive", "mixed"})
  void anUntouchedLargeValueOfAnyTypeOutlivesUpdatesKeyChangesAndRestarts(String deletes) {
    List<SampleType> large = TYPES.stream().filter(type -> !type.large().isEmpty()).toList();
    String insert = "insert into t select %s, 0, " + values(large, SampleType::largest);
    source.execute(
        "create table t (id int primary key, n int, %s)".formatted(columns(large)),
        IntStream.range(0, large.size())
            .mapToObj(i -> "alter c" + i + " set storage external")
            .collect(joining(", ", "alter table t ", "")),
        insert.formatted(1),
        insert.formatted(2),
        "create table marks (id int primary key, n int, v text, b bytea, list text[], pairs hstore)",
        "insert into marks select g, 0, noise(), noise()::bytea, array[noise()], hstore('k', noise()) from generate_series(1, 2) g");
    assertThat(
            source.query(
                "select distinct chunk_id from "
                    + source.value(
                        "select reltoastrelid::regclass from pg_class where oid = 't'::regclass")))
        .as("values stored out of line")
        .hasSize(2 * large.size());
    Command daemon = product.set("index.deletes", deletes).start();
    product.awaitMirrored(daemon, "public.t", "public.marks");

    source.execute(
        "update t set n = 1 where id = 1",
        "update t set id = 20 where id = 2; update t set id = 2 where id = 1",
        insert.formatted(3) + "; update t set n = 1 where id = 3; update t set id = 1 where id = 3",
        "update marks set v = '%1$s', b = '%1$s', list = '{%1$s}', pairs = '%1$s=>%1$s' where id = 1"
            .formatted(PLACEHOLDER),
        "update marks set n = 1");
    product.awaitMirrored(daemon, "public.t", "public.marks");
    daemon.kill();
    source.execute(
        "update t set n = n + 1, id = -id",
        "alter table t rename c0 to renamed; alter table t drop c1; update t set n = 7",
        "update marks set n = 2");

    assertThat(daemon.output() + product.runOnce().output()).doesNotContain("copied again");
    product.assertMirrored("public.t", "public.marks");
    assertThat(product.mirror().rows("public.marks").column("v")).containsOnlyOnce(PLACEHOLDER);
    assertThat(source.value("select relreplident from pg_class where oid = 't'::regclass"))
        .isEqualTo("d");
  }

  @Test
  void whatIcebergCannotHoldIsClampedOrRecordedOnceOrStopsThePipeline() {
    String insert =
        """
        insert into t values (%1$s1, 'NaN', '{{1},{2}}', 'infinity', '-infinity'),
          (%1$s2, 1.5, '[0:0]={7}', '294276-01-01Z', '5874897-12-31'),
          (%1$s3, 2.5, '{7}', '4713-01-01 00:00Z BC', '4713-01-01 BC')""";
    source.execute(
        "create table t (id int primary key, price numeric(6,2), list int[], at timestamptz, day date)",
        insert.formatted(""));
    product.runOnce();
    source.execute(insert.formatted("-"));
    product.runOnce();

    for (String sign : List.of("", "-")) {
      assertThat(product.mirror().rows("public.t").values())
          .contains(
              Arrays.asList(sign + 1, null, null, "9999-12-31T23:59:59.999999Z", "0001-01-01"),
              Arrays.asList(sign + 2, "1.50", null, null, "+5874897-12-31"),
              List.of(sign + 3, "2.50", "{\"7\"}", "-4712-01-01T00:00Z", "-4712-01-01"));
      assertThat(rejected().select("source_table", "row_key", "column_name", "value").values())
          .contains(
              List.of("public.t", key(sign + 1), "price", "NaN"),
              List.of("public.t", key(sign + 1), "list", "{{1},{2}}"),
              List.of("public.t", key(sign + 2), "list", "[0:0]={7}"),
              List.of("public.t", key(sign + 2), "at", "294276-01-01 00:00:00+00"));
    }

    source.execute("insert into t (id) values (4); insert into t (id, price) values (5, 'NaN')");
    Command stopped =
        product.set("source.on-bad-value", "stop").command("run", "--once").assertExit(2);
    assertThat(stopped.output()).contains("price", "public.t", "source.on-bad-value");
    assertThat(product.mirror().rows("public.t").values()).hasSize(6);
    assertThat(rejected().values()).hasSize(8);

    source.execute("update t set price = 0, list = null, at = null");
    product.command("resync", "public.t").assertExit(0);
    assertThat(product.mirror().rows("public.t").column("price")).hasSize(8).containsOnly("0.00");
  }

  @Test
  void aChangeThatIsTooLargeForTheLogsReaderCostsOnlyItsTableANewCopy() {
    source.execute(
        "create table t (id int primary key, v text); insert into t values (1, 'a')",
        "create table other (id int primary key)");
    product.runOnce();
    source.execute(
        "insert into t values (2, repeat(repeat('x', 1 << 20), 301)); insert into other values (1)",
        "update t set v = 'b'");

    assertThat(product.runOnce().output().lines().filter(line -> line.contains("copied again")))
        .singleElement()
        .asString()
        .contains("public.t", "300 MiB");
    product.assertMirrored("public.t", "public.other");
  }

  private static String key(String id) {
    return "{\"id\":\"" + id + "\"}";
  }

  private Rows rejected() {
    Table table =
        product.mirror().tables().stream()
            .filter(one -> one.location().contains("rejected_values"))
            .findFirst()
            .orElseThrow();
    return WarehouseReader.rows(table, table.currentSnapshot());
  }

  private void runIn(String zone, String language, String country) {
    String options =
        "-Duser.timezone=%s -Duser.language=%s -Duser.country=%s -Dfile.encoding=ISO-8859-1";
    product.environment("JDK_JAVA_OPTIONS", options.formatted(zone, language, country)).runOnce();
  }

  private static String columns(List<SampleType> types) {
    return IntStream.range(0, types.size())
        .mapToObj(i -> "c" + i + " " + types.get(i).sql())
        .collect(joining(", "));
  }

  private static String values(List<SampleType> types, Function<SampleType, String> value) {
    return types.stream().map(value).collect(joining(", "));
  }
}
