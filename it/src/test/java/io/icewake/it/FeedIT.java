package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.HttpTestClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;

class FeedIT {
  private static final String ITEMS = "public.items";
  private static final ObjectMapper JSON = new ObjectMapper();

  @RegisterExtension final TestHarness harness = new TestHarness();
  private Database source;
  private Product product;
  private int round;

  @BeforeEach
  void setUp() {
    source = harness.database();
    product = harness.product(source);
  }

  @Test
  void twoConsumersAtDifferentSpeedsMissNothingThoughOneIsKilled() {
    source.execute(
        "create table items (id int primary key, note text)",
        "insert into items select id, repeat('x', 200) from generate_series(1, 3000) id");
    product.set("index.deletes", "mixed").set("commit.interval", "300ms").set("http.listen", 0);
    Command daemon = product.start();
    product.awaitMirrored(daemon, ITEMS);
    Command quick = changes("--consumer", "quick", "--follow");
    List<JsonNode> slow = lines(changes("--consumer", "slow").assertExit(0).out());
    long slowPlace = place("slow");
    daemon.await("four commits", () -> update() && head() >= 5);

    // Its reader takes one line and no more, so it is killed in the middle of a commit.
    Command stuck = shell("exec \"$@\" > >(head -n 1; exec sleep 20)", "--consumer", "slow");
    stuck.awaitOutput("\"op\"");
    stuck.kill();
    assertThat(place("slow")).isEqualTo(slowPlace);
    product.command("compact").assertExit(0);
    update();
    product.awaitMirrored(daemon, ITEMS);
    quick.await("the quick one", () -> replay(lines(quick.out())).equals(sourceRows()));

    JsonNode status = lines(product.command("status", "--json").assertExit(0).out()).get(0);
    assertThat(status.at("/consumers/1/name").asText()).isEqualTo("slow");
    assertThat(status.at("/consumers/1/unreadCommits").asInt()).isGreaterThanOrEqualTo(3);
    assertThat(status.at("/consumers/1/lagSeconds").asDouble()).isPositive();
    HttpTestClient port = port(daemon);
    daemon.await(
        "the metric",
        () ->
            HttpTestClient.metric(
                    port.get("/metrics").body(), "icewake_consumer_lag_seconds", "slow")
                > 0);

    slow.addAll(lines(changes("--consumer", "slow").assertExit(0).out()));
    assertThat(replay(slow)).isEqualTo(sourceRows());
    quick.terminate().assertExit(0);
    assertThat(daemon.terminate().assertExit(0).err()).doesNotContain("outage", "suspended");
    assertThat(changes("--consumer", "quick").assertExit(0).out()).isEmpty();
    product.command("consumers", ITEMS, "--drop", "slow").assertExit(0);
    assertThat(product.command("consumers").assertExit(0).out())
        .containsPattern("quick +public.items +current")
        .doesNotContain("slow");
  }

  @Test
  void valuesComeBackExactlyWithNoSourceAndFailedOutputMovesNoConsumer() throws IOException {
    source.execute(
        """
        create table items (id bigint primary key, "a price" numeric(30, 10), f real, d float8,
          b bytea, day date, at timestamp, tz timestamptz, list numeric(3, 1)[], note text)""",
        """
        insert into items values (9007199254740993, 12345678901234567890.1, 0.1, 'NaN', '\\x00ff',
          '0001-01-01', '2026-03-01 12:00', '1969-12-31 23:59:59.999999+00', '{1.5,NULL}', E'é\\n')""");
    product.runOnce();
    long first = place(SnapshotRef.MAIN_BRANCH);
    source.execute("update items set d = '-Infinity'");
    product.runOnce();
    product.set("source.url", "postgresql://nobody:${UNSET}@${UNSET}/" + source.name());

    assertThat(changes("--from", "" + first, "--stream", "deleted").assertExit(0).out())
        .startsWith(
            """
            {"op":"d","before":{"id":9007199254740993,"a price":"12345678901234567890.1000000000",\
            "f":0.1,"d":"NaN","b":"AP8=","day":"0001-01-01","at":"2026-03-01T12:00:00.000000",\
            "tz":"1969-12-31T23:59:59.999999Z","list":["1.5",null],"note":"\\u00E9\\n"},\
            "after":null,"snapshot":"%d","sequence":2,"""
                .formatted(place(SnapshotRef.MAIN_BRANCH)))
        .hasLineCount(1);

    Command closed =
        shell("\"$@\" | true; exit ${PIPESTATUS[0]}", "--consumer=c", "--from=" + first);
    assertThat(closed.assertExit(3).err()).contains("Broken pipe");
    assertThat(place("c")).isEqualTo(first);
    Path folder = harness.folder("files");
    String file =
        changes("--consumer=c", "--format=parquet", "-o", "" + folder).assertExit(0).out();
    try (Stream<Path> files = Files.list(folder)) {
      assertThat(files.map(Path::toString)).containsExactly(file.strip());
    }
    assertThat(place("c")).isEqualTo(place(SnapshotRef.MAIN_BRANCH));
    assertThat(
            product
                .spark()
                .sql(
                    "select op, string(before.d), string(after.d), string(after.`a price`), hex(after.b), string(after.list) from parquet.`%s`"
                        .formatted(folder))
                .values())
        .containsExactly(
            List.of(
                "u", "NaN", "-Infinity", "12345678901234567890.1000000000", "00FF", "[1.5, null]"));

    assertThat(changes("--consumer=c", "--from=start").assertExit(2).err()).contains("has a place");
    assertThat(changes("--follow", "--to=1", "--format=parquet").assertExit(2).err())
        .contains("--follow has no end", "--output");
    product.setForTable(ITEMS, "columns", Map.of("note", "drop"));
    assertThat(changes().assertExit(2).output())
        .contains("values of note")
        .doesNotContain("\"op\"");
  }

  @Test
  void aNewCopyFarLargerThanTheHeapGivesOnlyTheRowThatDiffers() {
    source.execute(
        "create table items (id int primary key, note text)",
        "insert into items select id, id || repeat('x', 1000) from generate_series(1, 100000) id");
    product.runOnce();
    long first = place(SnapshotRef.MAIN_BRANCH);
    source.execute(
        "create temp table kept as select * from items where id <> 7; truncate items; insert into items table kept");
    product.runOnce();

    product.environment("ICEWAKE_HEAP", "96m");
    assertThat(lines(changes("--from", "" + first).assertExit(0).out()))
        .map(line -> line.get("op").asText() + line.at("/before/id"))
        .containsExactly("d7");
  }

  @Test
  void aJobThatKnowsOnlyTheWarehouseGetsHashesAndNoValueFromBeforeARule() throws IOException {
    source.execute(
        "create table items (id int primary key, note text, pin text)",
        "insert into items values (1, 'plain', 'plain')");
    product.runOnce();
    long first = place(SnapshotRef.MAIN_BRANCH);
    product
        .set("hash-secret", "a secret of the test")
        .setForTable(ITEMS, "columns", Map.of("note", "hash", "pin", "drop"));
    product.command("resync", ITEMS).assertExit(0);
    Path job = harness.folder("job").resolve("job.yaml");
    Files.writeString(job, "target:\n  warehouse: " + product.warehouse());

    assertThat(downstream(job, "--stream=all").assertExit(0).out())
        .contains("\"note\":\"")
        .doesNotContain("plain");
    assertThat(downstream(job, "--from=" + first).assertExit(2).output())
        .contains("values of note")
        .doesNotContain("plain");
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aRunThatAppendsToHalfALineBeginsANewOne() throws IOException {
    source.execute(
        "create table items (id int primary key, note text)", "insert into items values (1, 'a')");
    product.runOnce();
    Path file = Files.writeString(harness.folder("job").resolve("out.jsonl"), "{\"op\":");

    for (int run = 0; run < 2; run++) {
      shell("exec \"$@\" >> '" + file + "'").assertExit(0);
    }

    assertThat(Files.readAllLines(file)).hasSize(3).first().isEqualTo("{\"op\":");
  }

  private Command downstream(Path settings, String option) {
    return harness.start(
        new ProcessBuilder(
            TestHarness.launcher().toString(), "changes", ITEMS, "-c", "" + settings, option));
  }

  private boolean update() {
    source.execute(
        """
        update items set note = %1$d || repeat('y', 200) where id %% 5 = %1$d %% 5;
        delete from items where id = %1$d; insert into items values (-%1$d, 'new')"""
            .formatted(++round));
    return true;
  }

  /** Fails unless each change meets exactly the row that it says it replaces. */
  private static Map<String, String> replay(List<JsonNode> changes) {
    Map<String, String> rows = new HashMap<>();
    for (JsonNode change : changes) {
      if (change.hasNonNull("before")) {
        assertThat(rows.remove(change.at("/before/id").asText()))
            .isEqualTo(change.at("/before/note").asText());
      }
      if (change.hasNonNull("after")) {
        assertThat(rows.put(change.at("/after/id").asText(), change.at("/after/note").asText()))
            .isNull();
      }
    }
    return rows;
  }

  private Map<String, String> sourceRows() {
    Map<String, String> rows = new HashMap<>();
    source.query("select id, note from items").forEach(row -> rows.put(row.get(0), row.get(1)));
    return rows;
  }

  private Command changes(String... options) {
    return product.command(
        Stream.concat(Stream.of("changes", ITEMS), Stream.of(options)).toArray(String[]::new));
  }

  /** Runs a script in which "$@" is the command. */
  private Command shell(String script, String... options) {
    List<String> words =
        new ArrayList<>(List.of("bash", "-c", script, "bash", TestHarness.launcher().toString()));
    words.addAll(List.of("changes", ITEMS, "--config", product.settingsFile().toString()));
    words.addAll(List.of(options));
    return harness.start(new ProcessBuilder(words));
  }

  private long place(String name) {
    Table table = product.mirror().table(ITEMS);
    return table
        .refs()
        .getOrDefault("icewake-consumer-" + name, table.refs().get(name))
        .snapshotId();
  }

  private long head() {
    return product.mirror().table(ITEMS).currentSnapshot().sequenceNumber();
  }

  private static HttpTestClient port(Command daemon) {
    return new HttpTestClient(
        Pattern.compile("catalog at (http://[\\d.:]+)")
            .matcher(daemon.err())
            .results()
            .findFirst()
            .orElseThrow()
            .group(1));
  }

  /** The whole lines, since a follower may be in the middle of one. */
  private static List<JsonNode> lines(String output) {
    List<JsonNode> lines = new ArrayList<>();
    try {
      for (String line : output.substring(0, output.lastIndexOf('\n') + 1).lines().toList()) {
        lines.add(JSON.readTree(line));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return lines;
  }
}
