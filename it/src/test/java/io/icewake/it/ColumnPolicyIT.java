package io.icewake.it;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Values that begin with "classified" must reach no file and no output. */
class ColumnPolicyIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  private final StringBuilder output = new StringBuilder();

  @Test
  @Tag("core")
  void whatComesLaterWaitsForApprovalAndIsThenFilledInWithNoCommand() throws IOException {
    Database source = harness.database();
    for (String table : List.of("people", "log", "soft", "open", "rekeyed")) {
      source.execute(
          "create table %1$s (id int primary key, name text, ssn text); insert into %1$s values (1, 'a', null), (2, 'b', null)"
              .formatted(table));
    }
    source.execute("update people set ssn = 'classified'");
    Product product =
        readable(harness.product(source))
            .setForTable("public.log", "mode", "history")
            .setForTable("public.soft", "mode", "soft-delete");
    List<String> ruled = List.of("public.people", "public.log", "public.soft");
    ruled.forEach(table -> product.setForTable(table, "columns", Map.of("ssn", "drop")));
    product.setForTable("public.rekeyed", "columns", Map.of("ssn", "drop"));
    run(product, "run", "--once");

    for (String table : ruled) {
      source.execute(
          "alter table %s add copy text, add city text".formatted(table),
          "update %s set copy = 'classified', city = 'Oslo', name = 'c'".formatted(table),
          "delete from %s where id = 2".formatted(table));
    }
    source.execute(
        "alter table open add city text; update open set city = 'Oslo'",
        "create table tax as select id, ssn from people; alter table tax add primary key (id)");
    assertThat(run(product, "check"))
        .contains("public.tax is held back", "public.people has 2 columns held back");
    run(product, "run", "--once");
    assertThat(run(product, "status"))
        .contains("public.tax is held back", "public.log has 2 columns held back", "tables: {");
    assertThat(run(product, "status", "--json")).contains("\"columns\":[\"copy\",\"city\"]");
    run(product, "verify");
    assertThat(lines(product, "public.people")).containsExactly("1 c");
    product.assertMirrored("public.open");

    ruled.forEach(
        table ->
            product.setForTable(
                table, "columns", Map.of("ssn", "drop", "copy", "drop", "city", "keep")));
    product.setForTable("public.tax", "columns", Map.of("ssn", "drop"));
    source.execute("update log set name = 'd'");
    run(product, "run", "--once");
    assertThat(lines(product, "public.people")).containsExactly("1 c Oslo");
    assertThat(lines(product, "public.tax")).containsExactly("1");
    assertThat(product.mirror().rows("public.log").where("id", "1").select("_op", "name").values())
        .contains(List.of("copy", "a"), List.of("update", "c"), List.of("update", "d"));
    assertThat(product.mirror().rows("public.log").column("city")).contains("Oslo");
    assertThat(product.mirror().rows("public.soft").column("_deleted"))
        .containsExactlyInAnyOrder("true", "false");
    assertThat(run(product, "status")).doesNotContain("held back");
    run(product, "verify");

    source.execute(
        "alter table rekeyed add code text; update rekeyed set code = 'k' || id; alter table rekeyed drop constraint rekeyed_pkey, add primary key (code)");
    assertThat(product.command("run", "--once").assertExit(2).output())
        .contains("code", "Its key is among them");
    product.setForTable("public.rekeyed", "columns", Map.of("ssn", "drop", "code", "keep"));
    run(product, "run", "--once");
    assertThat(lines(product, "public.rekeyed")).containsExactlyInAnyOrder("1 a k1", "2 b k2");
    assertNothingHiddenIsShown(product);
  }

  @Test
  void aRuledTablesRowIsHeldBackInAnyTypeAndUnderAnyName() throws IOException {
    Database source = harness.database();
    source.execute(
        """
        create table people (id int primary key, ssn text) partition by range (id);
        create table early partition of people for values from (0) to (10);
        insert into people values (1, 'classified');
        create domain person as people;
        create type pair as (n int, members person[]);
        create type plain as (n int);
        create table pending (id int primary key, a people, b people[], c person, d pair, e early, f plain);
        insert into pending select 1, p, array[p], p, (1, array[p::person])::pair, (id, ssn)::early, row(1)::plain from people p;
        create table staff (id int primary key, ssn text, name text);
        insert into staff values (1, 'classified', 'classified too');
        create table other (id int primary key, ssn text)""");
    Product product =
        readable(harness.product(source))
            .set("commit.interval", "200ms")
            .setForTable("public.people", "columns", Map.of("ssn", "drop"))
            .setForTable("public.staff", "columns", Map.of("*", "drop", "id", "keep"));
    assertThat(run(product, "check")).contains("public.pending has 5 columns held back");
    run(product, "run", "--once");
    assertThat(product.mirror().rows("public.pending").columns()).containsExactly("id", "f");

    source.execute(
        "alter table pending add g people; update pending set g = a; alter table pending drop g",
        "alter table staff rename to t; alter table other rename to staff; alter table t rename to other");
    run(product, "run", "--once");
    assertThat(lines(product, "public.other")).containsExactly("1");

    Command daemon = product.start();
    source.execute("insert into pending (id) values (2)");
    daemon.await("the row", () -> product.mirror().rows("public.pending").column("id").size() == 2);
    source.execute(
        "alter type plain add attribute p people", "update pending set f = row(1, a)::plain");
    daemon.await(
        "the column to go", () -> product.mirror().rows("public.pending").columns().size() == 1);
    output.append(daemon.terminate().assertExit(0).output());
    assertNothingHiddenIsShown(product);
  }

  @Test
  void mysqlFollowsRenamesUpToACopyAndMatchesAShadowTableByName() throws IOException {
    MysqlDatabase source = MysqlServer.shared(Flavour.MARIADB).newDatabase();
    String in = source.name() + ".";
    Product product = readable(harness.product().set("source.url", source.url()));
    for (String table : List.of("renamed", "soft", "migrated", "swapped")) {
      source.execute(
          "create table %1$s (id int primary key, name text, ssn text, city text); insert into %1$s values (1, 'a', 'classified', 'Oslo')"
              .formatted(table));
      product.setForTable(in + table, "columns", Map.of("ssn", "drop"));
    }
    source.execute("create table other (id int primary key)");
    product.setForTable(in + "soft", "mode", "soft-delete");
    run(product, "run", "--once");

    for (String table : List.of("renamed", "soft")) {
      source.execute(
          "alter table %s add c int default 1".formatted(table),
          "alter table %s drop name".formatted(table),
          "alter table %s rename column ssn to name".formatted(table),
          "alter table %s add d int after id".formatted(table));
    }
    source.execute(
        "create table _migrated_gho like migrated; alter table _migrated_gho add tax text after id",
        "insert into _migrated_gho select id, ssn, name, ssn, city from migrated",
        "rename table migrated to _migrated_del, _migrated_gho to migrated",
        "rename table swapped to t, other to swapped, t to other");
    assertThat(run(product, "run", "--once")).contains("_migrated_del is held back");
    assertThat(lines(product, in + "renamed")).containsExactly("1 Oslo");
    assertThat(product.mirror().rows(in + "soft").columns())
        .contains("city")
        .doesNotContain("name", "c");
    assertThat(lines(product, in + "migrated")).containsExactly("1 a Oslo");
    assertThat(lines(product, in + "other")).containsExactly("1");
    run(product, "verify");

    product.setForTable(in + "renamed", "columns", Map.of("ssn", "drop", "c", "keep"));
    run(product, "run", "--once");
    assertThat(lines(product, in + "renamed")).containsExactly("1 Oslo 1");
    assertNothingHiddenIsShown(product);
  }

  @Test
  void aColumnThatIsDroppedAsAnotherIsAddedCastsNoDoubtOnTheRest() throws IOException {
    Database source = harness.database();
    Product product = readable(harness.product(source));
    Map<String, String> modes =
        Map.of("people", "mirror", "log", "history", "soft", "soft-delete", "again", "history");
    modes.forEach(
        (table, mode) -> {
          source.execute(
              "create table %1$s (id int primary key, city text, ssn text, note text); insert into %1$s values (1, 'Oslo', 'classified', 'n')"
                  .formatted(table));
          product
              .setForTable("public." + table, "mode", mode)
              .setForTable("public." + table, "columns", Map.of("ssn", "drop"));
        });
    source.execute("create table open (id int primary key, a text)");
    run(product, "run", "--once");

    for (String table : List.of("people", "log", "soft")) {
      source.execute(
          "alter table %s drop ssn, drop note, add tax text".formatted(table),
          "insert into %s values (2, 'Rome', 'classified')".formatted(table));
    }
    source.execute(
        "update again set city = 'Bern'",
        "alter table again drop note, add note text",
        "update again set note = ssn, city = 'Rome'",
        "alter table open drop a, add b text",
        "insert into open values (1, 'b')");
    run(product, "run", "--once");

    assertThat(lines(product, "public.people")).containsExactlyInAnyOrder("1 Oslo", "2 Rome");
    assertThat(product.mirror().rows("public.soft").column("city"))
        .containsExactlyInAnyOrder("Oslo", "Rome");
    assertThat(product.mirror().rows("public.log").select("_op", "city").values())
        .contains(List.of("copy", "Oslo"), List.of("insert", "Rome"));
    assertThat(product.mirror().rows("public.again").select("_op", "city").values())
        .contains(List.of("update", "Bern"), List.of("update", "Rome"));
    product.assertMirrored("public.open");
    assertNothingHiddenIsShown(product);
  }

  @Test
  void mysqlTellsATableThatGainedColumnsFromOneThatTookItsName() throws IOException {
    MysqlDatabase source = MysqlServer.shared(Flavour.MARIADB).newDatabase();
    String in = source.name() + ".";
    Product product = readable(harness.product().set("source.url", source.url()));
    for (String table : List.of("rekeyed", "unheard", "grown", "widened")) {
      source.execute(
          "create table %1$s (id int primary key, name text); insert into %1$s values (1, 'a')"
              .formatted(table),
          "create table %1$s_all (id int primary key, name text, ssn text); insert into %1$s_all values (2, 'b', 'classified')"
              .formatted(table));
    }
    product.setForTable(in + "*_all", "columns", Map.of("ssn", "drop"));
    run(product, "run", "--once");

    product.set("source.exclude", List.of(in + "unheard"));
    source.execute("alter table rekeyed drop primary key, add primary key (id)");
    for (String table : List.of("rekeyed", "unheard")) {
      source.execute("rename table %1$s to t, %1$s_all to %1$s, t to %1$s_all".formatted(table));
    }
    source.execute(
        "alter table grown add c int default 1",
        "alter table grown add d int default 2",
        "alter table widened drop primary key, add n int auto_increment primary key");
    run(product, "run", "--once");
    product.set("source.exclude", List.of(in + "t"));
    run(product, "run", "--once");

    assertThat(lines(product, in + "rekeyed")).containsExactly("2 b");
    assertThat(lines(product, in + "unheard")).containsExactly("2 b");
    assertThat(lines(product, in + "grown")).containsExactly("1 a 1 2");
    assertThat(lines(product, in + "widened")).containsExactly("1 a 1");
    assertNothingHiddenIsShown(product);
  }

  @Test
  void mysqlHoldsBackTheColumnsOfATableThatTookANameUnseen() throws IOException {
    MysqlDatabase source = MysqlServer.shared(Flavour.MARIADB).newDatabase();
    String in = source.name() + ".";
    Product product = readable(harness.product().set("source.url", source.url()));
    source.execute("create table p (id int primary key); insert into p values (1)");
    for (String table : List.of("unlogged", "altered", "child", "migrated")) {
      source.execute(
          "create table %1$s (id int primary key, name text); insert into %1$s values (1, 'a')"
              .formatted(table),
          "create table %1$s_all (id int primary key, name text, ssn text); insert into %1$s_all values (2, 'b', 'classified')"
              .formatted(table));
    }
    for (String table : List.of("child", "migrated")) {
      source.execute(
          "alter table %s add foreign key (id) references p (id) on delete cascade"
              .formatted(table));
    }
    product.setForTable(in + "*_all", "columns", Map.of("ssn", "drop"));
    run(product, "run", "--once");

    String swap = "rename table %1$s to t, %1$s_all to %1$s, t to %1$s_all";
    source.execute("set sql_log_bin = 0; " + swap.formatted("unlogged"));
    source.execute("set sql_log_bin = 0; " + swap.formatted("altered"));
    source.execute(
        "alter table altered modify ssn varchar(20)",
        "rename table p to p2",
        swap.formatted("child"),
        "alter table migrated add n int default 1");
    run(product, "run", "--once");

    assertThat(lines(product, in + "unlogged")).containsExactly("2 b");
    assertThat(lines(product, in + "altered")).containsExactly("2 b");
    assertThat(lines(product, in + "child")).containsExactly("2 b");
    assertThat(lines(product, in + "migrated")).containsExactly("1 a 1");
    assertThat(run(product, "status")).contains("\"ssn\": drop").doesNotContain("\"ssn\": keep");
    assertNothingHiddenIsShown(product);
  }

  @Test
  void aHistoryWaitsIfTheLogMayHaveAHiddenColumnUnderAnApprovedOnesNewName() throws IOException {
    Database source = harness.database();
    source.execute(
        "create table p (id int primary key, ssn text, city text); insert into p values (1, 'classified', 'Oslo')");
    Product product =
        readable(harness.product(source))
            .setForTable("public.p", "mode", "history")
            .setForTable("public.p", "columns", Map.of("ssn", "drop"));
    run(product, "run", "--once");

    source.execute(
        "alter table p rename ssn to town; update p set city = 'Rome'",
        "alter table p drop town; alter table p rename city to town; alter table p add city text");

    assertThat(product.command("run", "--once").assertExit(2).output())
        .contains("town", "held back");
    assertNothingHiddenIsShown(product);
  }

  private static Product readable(Product product) {
    return product
        .environment("ICEWAKE_LOG", "debug")
        .setForTable("*", "properties", Map.of("write.parquet.compression-codec", "uncompressed"));
  }

  private String run(Product product, String... arguments) {
    String text = product.command(arguments).assertExit(0).output();
    output.append(text);
    return text;
  }

  private static List<String> lines(Product product, String table) {
    return product.mirror().rows(table).values().stream()
        .map(row -> String.join(" ", row))
        .toList();
  }

  private void assertNothingHiddenIsShown(Product product) throws IOException {
    assertThat(output.toString()).doesNotContain("classified");
    try (Stream<Path> files = Files.walk(product.warehouse())) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, ISO_8859_1).contains("classified"))
            .as("%s", file)
            .isFalse();
      }
    }
  }
}
