package io.icewake.it;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class VerifyIT {
  /** Too large to stay in its row, however it is compressed. */
  private static final String LARGE =
      "(select string_agg(md5(g::text || random()), '') from generate_series(1, 400) g)";

  @RegisterExtension final TestHarness harness = new TestHarness();

  private Database source;
  private Product product;

  @BeforeEach
  void createPipeline() {
    source = harness.database();
    product = harness.product(source);
  }

  @Test
  void everyKindOfDifferenceIsFoundInEveryModeAndNoHiddenValueIsShown() throws IOException {
    for (String table : List.of("plain", "soft", "hist")) {
      source.execute(
          "create table %s (id int primary key, a text, b text)".formatted(table),
          "insert into %s select g, 'a', 'b' from generate_series(1, 9) g".formatted(table));
    }
    source.execute(
        "create table bag (n int, s text); alter table bag replica identity full",
        "insert into bag values (1, 'x'), (1, 'x'), (1, 'x'), (2, null)",
        "create table people (email text primary key, ssn text, phone text)",
        "insert into people values ('ann@example.org', 'secret-1', 'secret-2')",
        "create table coded (id int, code text not null unique, v int)",
        "alter table coded replica identity full",
        "insert into coded values (1, E'new\\nline', 1)",
        "create table many (id int primary key)");
    product
        .set("hash-secret", "a secret that is long enough for the test")
        .setForTable("public.soft", "mode", "soft-delete")
        .setForTable("public.hist", "mode", "history")
        .setForTable("public.coded", "key", List.of("code"))
        .setForTable(
            "public.people", "columns", Map.of("email", "hash", "ssn", "drop", "phone", "hash"))
        .runOnce();
    for (String table : List.of("plain", "soft", "hist")) {
      source.execute(
          "truncate " + table,
          "insert into %s select g, 'a', 'b' from generate_series(1, 6) g".formatted(table),
          "delete from %1$s where id = 6; update %1$s set a = 'new' where id < 3".formatted(table));
    }
    product.runOnce();
    for (String table : List.of("plain", "soft", "hist")) {
      hide(
          "update %1$s set b = null where id = 1; delete from %1$s where id = 3".formatted(table),
          "insert into %s values (6, 'a', 'b')".formatted(table));
    }
    hide(
        "delete from bag where n = 1; insert into bag values (1, 'x'), (2, null)",
        "update people set ssn = 'secret-3', phone = 'secret-4'",
        "update coded set id = 2, v = 2",
        "insert into many select generate_series(1, 1000)");

    Command json = product.command("verify", "--json").assertExit(1);
    Map<String, JsonNode> tables = tables(json);
    for (String table : List.of("plain", "soft", "hist")) {
      assertThat(differences(tables.get(table)))
          .as(table)
          .containsExactly(
              "different {\"id\":\"1\"} [\"b\"] 1",
              "extra {\"id\":\"3\"} [] 1",
              "missing {\"id\":\"6\"} [] 1");
    }
    assertThat(differences(tables.get("bag")))
        .containsExactlyInAnyOrder(
            "extra {\"n\":\"1\",\"s\":\"x\"} [] 2", "missing {\"n\":\"2\",\"s\":null} [] 1");
    assertThat(differences(tables.get("people")))
        .singleElement()
        .asString()
        .matches("different \\{\"email\":\"[0-9a-f]{64}\"} \\[\"phone\"] 1");
    assertThat(differences(tables.get("many"))).hasSize(20);
    assertThat(tables.get("many").at("/totals/missing").asLong()).isEqualTo(1000);

    Command text = product.command("verify", "--keys", "3").assertExit(1);
    assertThat(text.out())
        .contains("public.plain: different, 5 rows: 1 missing, 1 extra, 1 different, 0 duplicate")
        .contains("  different code='new\\x0aline' in id, v\n")
        .contains("  missing   id=3\n  and 997 more rows\n");
    assertThat(json.output() + text.output()).doesNotContain("secret-", "ann@");
  }

  @Test
  void valuesOfEveryKindAreEqualInTheMirrorOrInFlightAndTheLeastChangeShows() throws IOException {
    Map<String, List<String>> columns =
        Map.ofEntries(
            entry("boolean", List.of("t", "f")),
            entry("bigint", List.of("9223372036854775807", "9223372036854775806")),
            entry("real", List.of("NaN", "Infinity")),
            entry("float8", List.of("-0", "0")),
            entry("numeric(10,2)", List.of("1.10", "1.11")),
            entry("numeric(9,2)", List.of("NaN", "0")),
            entry("numeric", List.of("1.0", "1.00000000000000000001")),
            entry("numeric(50,2)", List.of("1.10", "1.11")),
            entry("date", List.of("0044-03-15 BC", "0044-03-15")),
            entry("timestamp", List.of("infinity", "-infinity")),
            entry("timestamptz", List.of("1969-12-31 23:59:59.999999Z", "1970-01-01Z")),
            entry("bytea", List.of("\\x00ff", "\\x00ff00")),
            entry("text", List.of("\uD83E\uDDCA", "\uD83E\uDDCA ")),
            entry("text[]", List.of("{a,NULL,bc}", "{ab,NULL,c}")),
            entry("int[]", List.of("{}", "{NULL}")),
            entry("float8[]", List.of("{NaN,-0}", "{NaN,0}")),
            entry("timestamptz[]", List.of("{2020-01-01Z}", "{2020-01-02Z}")),
            entry("bytea[]", List.of("{a,b}", "{b,a}")),
            entry("hstore", List.of("b=>1,a=>NULL", "b=>1,a=>\"\"")));
    List<String> types = List.copyOf(new TreeSet<>(columns.keySet()));
    Function<Integer, String> row =
        version ->
            types.stream()
                .map(type -> "'%s'::%s".formatted(columns.get(type).get(version), type))
                .collect(Collectors.joining(", "));
    String declared =
        types.stream().map(type -> '"' + type + "\" " + type).collect(Collectors.joining(", "));
    source.execute(
        "create extension hstore",
        "create table keyed (id int primary key, %s)".formatted(declared),
        "create table bag (id int, %s); alter table bag replica identity full".formatted(declared));
    for (String table : List.of("keyed", "bag")) {
      source.execute(
          "insert into %s select g, %s from generate_series(1, 3) g".formatted(table, row.apply(0)),
          "insert into %s (id) values (4)".formatted(table));
    }
    product.runOnce();
    for (String table : List.of("keyed", "bag")) {
      source.execute("update %s set id = 5 where id = 3".formatted(table));
      hide(
          "delete from %s where id = 2".formatted(table),
          "insert into %s select 2, %s".formatted(table, row.apply(1)));
    }

    Map<String, JsonNode> tables = tables(product.command("verify", "--json").assertExit(1));

    assertThat(differences(tables.get("keyed")))
        .containsExactly(
            "different {\"id\":\"2\"} " + new ObjectMapper().valueToTree(types) + " 1");
    assertThat(tables.get("keyed").get("notes").toString()).contains("2 values that Iceberg");
    assertThat(tables.get("bag").get("differences").findValuesAsText("kind"))
        .containsExactlyInAnyOrder("missing", "extra");
    assertThat(tables.get("bag").findValuesAsText("id")).containsExactly("2", "2");
  }

  @Test
  void changesThatAStoppedDaemonHasNotSeenRaiseNoAlarmAndHideNoDifference() throws IOException {
    List<String> keyed = List.of("plain", "soft", "hist");
    for (String table : keyed) {
      source.execute(
          "create table %s (id int primary key, n int, old int, doc text)".formatted(table),
          "insert into %s select g, 0, 0, %s || g from generate_series(1, 6) g"
              .formatted(table, LARGE));
    }
    source.execute(
        "create table emptied (id int primary key); insert into emptied values (1), (2)",
        "create table bag (n int, doc text); alter table bag replica identity full",
        "insert into bag select g / 2, %s from generate_series(1, 6) g".formatted(LARGE),
        "create role %s login replication password 'password'".formatted(source.name()),
        "grant select on all tables in schema public to " + source.name(),
        "create publication icewake_%s for table plain, soft, hist, emptied, bag"
            .formatted(source.name()));
    product
        .set("source.url", source.url(source.name(), "password"))
        .setForTable("public.soft", "mode", "soft-delete")
        .setForTable("public.hist", "mode", "history")
        .runOnce();
    for (String table : keyed) {
      source.execute(
          Stream.of(
                  "update %s set n = 1",
                  "update %s set id = 11 where id = 1",
                  "update %s set id = 1 where id = 2",
                  "alter table %s add extra text",
                  "update %s set id = 2, extra = 'x' where id = 11",
                  "alter table %s drop old",
                  "delete from %s where id = 3",
                  "insert into %s values (3, 3, 'short')",
                  "alter table %s rename n to m")
              .map(sql -> sql.formatted(table))
              .toArray(String[]::new));
    }
    source.execute(
        "insert into emptied values (3); truncate emptied; insert into emptied values (2), (4)",
        "update bag set n = 2 where n = 1; delete from bag where n = 3");
    Map<Path, Long> files = files(product.warehouse());
    String slots =
        "select slot_name, confirmed_flush_lsn from pg_replication_slots where database = current_database()";
    List<List<String>> slotsBefore = source.query(slots);

    assertThat(product.command("verify").assertExit(0).out())
        .contains("public.plain: equal, 6 rows, with 11 changes in flight", "5 tables: 5 equal.");

    assertThat(files(product.warehouse())).isEqualTo(files);
    assertThat(source.query(slots)).isEqualTo(slotsBefore);

    hide("update plain set doc = doc || '!' where id in (4, 5)");
    source.execute("update plain set m = 9 where id = 4; update plain set id = 55 where id = 5");
    Command named = product.command("verify", "public.plain", "--json").assertExit(1);
    assertThat(tables(named)).containsOnlyKeys("plain");
    assertThat(differences(tables(named).get("plain")))
        .containsExactly(
            "different {\"id\":\"4\"} [\"doc\"] 1", "different {\"id\":\"55\"} [\"doc\"] 1");
  }

  @Test
  void whatAnotherEngineDidToTheMirrorIsFound() throws IOException {
    for (String table : List.of("doubled", "narrowed", "widened", "damaged")) {
      source.execute(
          "create table %1$s (id int primary key, v int); insert into %1$s values (7, 1)"
              .formatted(table));
    }
    product.set("target.catalog.type", "hadoop").runOnce();
    WarehouseReader mirror = product.mirror();
    Table doubled = mirror.table("public.doubled");
    doubled.newAppend().appendFile(onlyFile(doubled)).commit();
    mirror.table("public.narrowed").updateSchema().deleteColumn("v").commit();
    mirror.table("public.widened").updateSchema().addColumn("w", Types.LongType.get()).commit();
    String damaged = onlyFile(mirror.table("public.damaged")).location();
    Files.writeString(Path.of(damaged.substring("file:".length())), "not Parquet");

    assertThat(product.command("verify").assertExit(1).out())
        .contains("public.doubled: different", "  duplicate id=7\n")
        .contains("public.narrowed: different\n  The mirror lacks the column v.\n")
        .contains("public.widened: different, 1 row\n  The mirror has an extra column w.\n")
        .contains("public.damaged: not compared\n  Iceberg cannot read the mirror");
  }

  @Test
  void aTableThatCannotBeComparedIsNeverCalledEqualOrDifferent() throws Exception {
    for (String table : List.of("fine", "ended", "filled", "rekeyed", "suspended", "renamed")) {
      source.execute(
          "create table %1$s (id numeric(5) primary key, v text); insert into %1$s values (1, 'secret')"
              .formatted(table));
    }
    source.execute(
        "create table bare (n int)",
        "create table log (n int); alter table log replica identity full",
        "insert into log values (1)");
    product
        .setForTable("public.log", "mode", "history")
        .setForTable("public.renamed", "columns", Map.of("v", "drop"));
    assertThat(product.command("verify").assertExit(2).err()).contains("Run `icewake run` first");
    assertThat(product.warehouse()).doesNotExist();
    product.runOnce();
    source.execute(
        "drop table ended", "insert into suspended values ('NaN')", "update log set n = 2");
    assertThat(product.command("run", "--once").exitCode()).isNotZero();
    source.execute(
        "alter table filled add w float default random()",
        "alter table renamed rename v to open",
        "create table fresh (id int primary key)");
    product
        .setForTable("public.rekeyed", "mode", "soft-delete")
        .setForTable("public.fresh", "columns", Map.of("*", "keep"));

    Command all = product.command("verify").assertExit(3);

    assertThat(all.out())
        .contains("public.fine: equal", "public.renamed: equal")
        .contains("public.bare: skipped\n  It is left out")
        .contains("public.ended: skipped\n  It is ended")
        .contains("public.log: skipped\n  A history with no key")
        .contains("public.filled: not compared\n  The log cannot bring the mirror up to the source")
        .contains("public.fresh: not compared\n  It is not copied yet")
        .contains("public.rekeyed: not compared\n  It was copied with another mode")
        .contains("public.suspended: not compared\n  It is suspended");
    assertThat(product.command("verify", "public.bare", "public.fine").assertExit(3).out())
        .contains("1 equal, 1 not compared");
    assertThat(product.command("verify", "fine").assertExit(2).err())
        .contains("fine is not a table of this pipeline", "public.fine");
    try (Connection writer = source.connect()) {
      writer.setAutoCommit(false);
      writer.createStatement().execute("update fine set v = 'open'");
      assertThat(product.command("verify", "public.fine", "--wait", "1").assertExit(3).err())
          .contains("no snapshot within 1 s");
    }
  }

  @Test
  void aTableAndEqualityDeletesFarLargerThanTheMemoryAreCompared() throws IOException {
    source.execute(
        "create table big (id text primary key, n int)",
        "insert into big select md5(g::text) || md5(g::text), g from generate_series(1, 300000) g");
    product
        .set("index.deletes", "mixed")
        .set("maintenance.enabled", false)
        .setForTable("public.big", "partition-by", "bucket(2, n)")
        .runOnce();
    source.execute("update big set n = n + 1 where n > 10");
    product.runOnce();
    assertThat(
            WarehouseReader.total(product.mirror().table("public.big"), "added-equality-deletes"))
        .isGreaterThan(290_000);
    source.execute("delete from big where n % 10 = 0");
    hide("update big set n = 0 where n = 4243");

    product
        .set("commit.buffer", "1MiB")
        .set("index.memory", "1MiB")
        .environment("ICEWAKE_HEAP", "64m");
    JsonNode big = tables(product.command("verify", "--json").assertExit(1)).get("big");

    assertThat(big.get("rows").asLong()).isEqualTo(270_000);
    assertThat(differences(big))
        .containsExactly(
            "different {\"id\":\"%s\"} [\"n\"] 1"
                .formatted(source.value("select id from big where n = 0")));
  }

  /** Changes the source in a transaction that the log does not carry. */
  private void hide(String... statements) {
    String publish = "alter publication icewake_" + source.name() + " set (publish = '%s')";
    source.execute(
        String.join(
            "; ",
            publish.formatted(""),
            String.join("; ", statements),
            publish.formatted("insert, update, delete, truncate")));
  }

  private static Map<String, JsonNode> tables(Command verify) throws IOException {
    Map<String, JsonNode> tables = new HashMap<>();
    for (JsonNode table : new ObjectMapper().readTree(verify.out()).get("tables")) {
      tables.put(table.get("table").asText().replace("public.", ""), table);
    }
    return tables;
  }

  private static List<String> differences(JsonNode table) {
    assertThat(table.get("outcome").asText()).as("%s", table).isEqualTo("different");
    List<String> lines = new ArrayList<>();
    for (JsonNode one : table.get("differences")) {
      lines.add(
          "%s %s %s %s"
              .formatted(
                  one.get("kind").asText(), one.get("key"), one.get("columns"), one.get("rows")));
    }
    return lines;
  }

  private static DataFile onlyFile(Table table) {
    return table.newScan().planFiles().iterator().next().file();
  }

  private static Map<Path, Long> files(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files
          .filter(Files::isRegularFile)
          .collect(Collectors.toMap(file -> file, file -> file.toFile().lastModified()));
    }
  }
}
