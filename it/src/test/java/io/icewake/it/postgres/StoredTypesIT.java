package io.icewake.it.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.QueryEngine;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The types that depend on a table's values or its database's settings, in every table mode. */
class StoredTypesIT {
  private static final List<String> MODES = List.of("mirror", "soft-delete", "history");

  private static PostgresServer server;

  @RegisterExtension final TestHarness harness = new TestHarness();

  private Database source;
  private Product product;

  @BeforeAll
  static void startServer() throws IOException {
    server = PostgresServer.start();
    // The C library finds the locales that a test makes only through the server's environment.
    Path launcher =
        server.write(
            "with-locales",
            "#!/bin/sh\nLOCPATH='%s' exec '%s' \"$@\"\n"
                .formatted(server.data().getParent(), server.bin().resolve("postgres")));
    Files.setPosixFilePermissions(launcher, PosixFilePermissions.fromString("rwx------"));
    server.run(
        "pg_ctl",
        "restart",
        "--pgdata=" + server.data(),
        "--log=" + launcher + ".log",
        "-p",
        launcher.toString());
  }

  @AfterAll
  static void stopServer() {
    if (server != null) {
      server.close();
    }
  }

  @Test
  void anUnconstrainedNumericWidensAndNoRowOrPastLosesADigit() {
    use(server.newDatabase());
    source.execute(
        "create domain amount as numeric; create table empty (id int primary key, n numeric)",
        "create table large (id int primary key, n numeric); insert into large select g, g from generate_series(1, 200001) g");
    inEachMode(
        """
        create table %1$s (k amount primary key, n numeric, list amount[], code char(4), secret numeric);
        insert into %1$s values (1.50, 99.65, '{1e-25,null}', 'ab', 1.50), (2, 2.50, null, ' c', 1e60)""");
    MODES.forEach(mode -> product.setForTable(table(mode), "columns", Map.of("secret", "hash")));
    product.set("hash-secret", "a secret of some length").runOnce();
    assertTypes("decimal(38, 20)", "decimal(38, 20)", "list<decimal(38, 31)>");
    assertThat(type("public.empty", "n")).isEqualTo("decimal(38, 20)");
    String hash = rows("mirror").where("code", "ab").column("secret").get(0);

    inEachMode(
        """
        delete from %1$s where k = 2; insert into %1$s values (1e30, 1 / 3.0, '{1e10}', '', 1.50);
        update %1$s set n = 1e-27 where k = 1.5""");
    source.execute(
        "alter table empty add later numeric; insert into empty values (1, 7, 1e-30)",
        "insert into large values (0, 1e25)");
    assertThat(product.runOnce().output()).doesNotContain("copied again");
    assertTypes("decimal(38, 4)", "decimal(38, 31)", "list<decimal(38, 26)>");
    assertThat(type("public.large", "n")).isEqualTo("decimal(38, 6)");
    product.assertMirrored("public.empty");
    assertThat(rows("history").column("n"))
        .map(n -> n == null ? null : n.replaceFirst("0+$", ""))
        .containsExactlyInAnyOrder(
            "99.65", "2.5", null, "0.33333333333333333333", "0.000000000000000000000000001");
    assertThat(rows("mirror").column("secret")).containsExactly(hash, hash);
    product.command("verify").assertExit(0);

    inEachMode("insert into %1$s values ('NaN', 1e60, '{Infinity}'), (3.10, 4.20, null)");
    product.runOnce();
    assertTypes("string", "string", "list<string>");
    String huge = "1" + "0".repeat(30);
    assertThat(rows("mirror").column("k")).containsExactlyInAnyOrder("1.50", huge, "NaN", "3.10");
    assertThat(rows("soft-delete").column("k"))
        .containsExactlyInAnyOrder("1.5", "2", huge, "NaN", "3.1");
    assertThat(rows("soft-delete").where("_deleted", "true").select("n", "code").values())
        .containsExactly(List.of("2.5", " c"));
    assertThat(rows("history").where("k", "1.5").column("n")).contains("99.65");
    product.command("verify").assertExit(0);

    source.execute("delete from mirror where k = 'NaN'; alter table mirror add x int default 1");
    product.runOnce();
    assertThat(type("public.mirror", "n")).isEqualTo("string");
    product.command("resync", "public.mirror").assertExit(0);
    assertThat(type("public.mirror", "n")).startsWith("decimal");
  }

  @Test
  void aKeylessOrPartitionedTableStaysRightForEnginesAndTheFeedAsItsNumericChanges() {
    use(server.newDatabase());
    source.execute(
        "create table bag (n numeric, list numeric[]); alter table bag replica identity full",
        "insert into bag values (1.50, '{2.50}'), (1.50, '{2.50}'), (3.10, null)");
    inEachMode(
        "create table %1$s (id int primary key, n numeric); insert into %1$s values (1, 1.5), (2, 7)");
    MODES.forEach(mode -> product.setForTable(table(mode), "partition-by", "n"));
    product.runOnce();
    product.command("changes", "public.mirror", "--consumer", "job").assertExit(0);

    source.execute(
        """
        insert into bag values ('NaN', '{NaN}'); delete from bag where ctid = '(0,1)';
        update bag set n = 7 where n = 3.1; alter table bag add later int; insert into bag values (1)""");
    inEachMode("update %1$s set n = 1e25 where id = 2");
    product.runOnce();

    product.assertMirrored("public.bag");
    product.command("verify").assertExit(0);
    assertThat(product.command("changes", "public.mirror", "--consumer", "job").assertExit(0).out())
        .hasLineCount(2)
        .containsPattern("\"u\".*\"7\\.0{20}\".*\"10{25}\\.0{6}\"");
    for (QueryEngine.Session engine : List.of(product.spark(), product.trino())) {
      for (String mode : MODES) {
        assertThat(engine.sql("select id from %s where n > 10".formatted(table(mode))).column("id"))
            .containsExactly("2");
      }
    }
  }

  @Test
  void aResyncThatIsKilledStillChoosesTypesAfresh() throws SQLException {
    use(server.newDatabase());
    source.execute(
        "create table t (id int primary key, n numeric); insert into t values (1, 'NaN'), (2, 2)");
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.t");
    source.execute("delete from t where id = 1");
    try (Connection open = source.connect();
        Statement statement = open.createStatement()) {
      // The copy waits for this transaction.
      statement.execute("begin; insert into t values (3, 3)");
      Command resync = product.command("resync", "public.t");
      daemon.await("the copy", () -> status().contains("copying"));
      resync.kill();
      daemon.kill();
    }

    product.runOnce();

    assertThat(type("public.t", "n")).isEqualTo("decimal(38, 20)");
  }

  @Test
  void moneyHasTheScaleOfTheDatabaseAlsoAfterThatChanges() throws IOException {
    use(server.newDatabase());
    String set = "alter database " + source.name() + " set lc_monetary = '%s'";
    source.execute(
        set.formatted(locale(0)),
        "alter role postgres in database %s set lc_monetary = 'C'".formatted(source.name()));
    inEachMode(
        "create table %1$s (id int primary key, m money, list money[]); insert into %1$s values (1, 5, '{7}'), (2, 6, null)");
    product.runOnce();
    assertThat(rows("mirror").where("id", "1").values())
        .containsExactly(List.of("1", "500", "{\"700\"}"));

    inEachMode("delete from %1$s where id = 2");
    source.execute(set.formatted(locale(3)));
    product.runOnce();
    assertThat(rows("mirror").values()).containsExactly(List.of("1", "0.500", "{\"0.700\"}"));
    assertThat(rows("soft-delete").column("m")).containsExactlyInAnyOrder("0.500", "0.600");
    assertThat(rows("history").column("m")).containsExactlyInAnyOrder("0.500", "0.600", null);

    source.execute("alter database " + source.name() + " reset lc_monetary");
    product.runOnce();
    product.assertMirrored("public.mirror");
  }

  @Test
  void anInfiniteKeyIsClampedAndSuspendsItsTableOnlyWhenTwoKeysCollide() {
    use(server.newDatabase());
    inEachMode(
        """
        create table %1$s (item int, until date, cells int[][], primary key (item, until));
        insert into %1$s values (1, 'infinity', '{{1,2},{3,4}}'), (2, '9999-12-31', '{}')""");
    source.execute(
        "create table late (at timestamptz primary key); insert into late values ('-infinity')");
    product.runOnce();
    inEachMode(
        """
        update %1$s set until = '9999-12-31' where item = 1; delete from %1$s where item = 2;
        insert into %1$s values (2, 'infinity', '{{5}}'), (3, '-infinity', '{6}')""");
    product.runOnce();
    assertThat(rows("mirror").select("until", "cells").values())
        .map(String::valueOf)
        .containsExactlyInAnyOrder(
            "[9999-12-31, {{\"1\",\"2\"},{\"3\",\"4\"}}]",
            "[9999-12-31, {{\"5\"}}]",
            "[0001-01-01, null]");
    product.command("verify").assertExit(0);

    List<Rows> before = MODES.stream().map(this::rows).toList();
    source.execute(
        "insert into mirror values (1, 'infinity'); insert into soft_delete values (2, '9999-12-31')",
        "update history set item = 2 where item = 1; insert into late values ('2030-01-01Z')",
        "create table copied (at timestamp[] primary key); insert into copied values ('{-infinity}'), ('{0001-01-01}')");
    Command run = product.command("run", "--once");
    assertThat(run.exitCode()).isNotZero();
    for (String table : List.of("mirror", "soft_delete", "history", "copied")) {
      assertThat(run.output()).containsPattern("public\\." + table + " is suspended.*same key");
    }
    for (String mode : MODES) {
      assertThat(rows(mode).values())
          .containsExactlyInAnyOrderElementsOf(before.get(MODES.indexOf(mode)).values());
    }
    assertThat(product.mirror().rows("public.late").values()).hasSize(2);
  }

  @ParameterizedTest
  @CsvSource({"WIN1252, 80, €, 9d", "SQL_ASCII, c3a9, é, ff", "EUC_JP, a1c18fb0a1, ～丂, a9a1"})
  void textWithNoUnicodeFormIsRejectedAndStopsNothing(
      String encoding, String good, String text, String bad) {
    String name = "in_" + bad;
    server
        .database("postgres")
        .execute(
            "create database %s encoding '%s' locale 'C' template template0"
                .formatted(name, encoding));
    use(server.database(name));
    String insert = "insert into t values (%s, good() || '\\' || bad(), array[bad()], good())";
    source.execute(
        "create function good() returns text language sql as $$ select convert_from('\\x%s', '%s') $$"
            .formatted(good, encoding),
        "create function bad() returns text language sql as $$ select convert_from('\\x%s', '%s') $$"
            .formatted(bad, encoding),
        """
        do $$ begin
          execute format('create table %I (id int primary key)', bad());
          execute format('create table odd (id int primary key, %I int)', bad());
          execute format('create type label as enum (%L)', bad());
          execute format('create table t (id int primary key, v text, list text[], %I text, l label)', good());
        end $$;
        create table bag (v text); alter table bag replica identity full;
        insert into bag values (bad()), (good())""",
        insert.formatted(1));
    product.runOnce();
    source.execute(
        insert.formatted(2), "delete from bag where v = bad(); update t set l = bad()::label");
    assertThat(product.runOnce().output()).contains("public.odd is left out", "no Unicode form");

    Rows rows = product.mirror().rows("public.t");
    assertThat(rows.column(text)).containsExactly(text, text);
    assertThat(rows.select("v", "list", "l").values())
        .allSatisfy(row -> assertThat(row).containsOnlyNulls());
    assertThat(product.mirror().rows("public.bag").column("v")).containsExactly(text);
    Table rejected =
        product.mirror().tables().stream()
            .filter(one -> one.location().contains("rejected_values"))
            .findFirst()
            .orElseThrow();
    assertThat(
            WarehouseReader.rows(rejected)
                .where("source_table", "public.t")
                .where("column_name", "v")
                .column("value"))
        .hasSizeGreaterThanOrEqualTo(2)
        .containsOnly(text + "\\\\" + bad.replaceAll("..", "\\\\x$0"));
  }

  private String status() {
    return product.command("status").assertExit(0).out();
  }

  private void use(Database database) {
    source = database;
    product = harness.product(source);
  }

  private void inEachMode(String sql) {
    for (String mode : MODES) {
      product.setForTable(table(mode), "mode", mode);
      source.execute(sql.formatted(table(mode)));
    }
  }

  private void assertTypes(String key, String number, String list) {
    for (String mode : MODES) {
      assertThat(Stream.of("k", "n", "list").map(column -> type(table(mode), column)))
          .containsExactly(key, number, list);
      assertThat(rows(mode).columns()).noneMatch(column -> column.endsWith("_old"));
    }
  }

  private static String table(String mode) {
    return "public." + mode.replace('-', '_');
  }

  private Rows rows(String mode) {
    return product.mirror().rows(table(mode));
  }

  private String type(String table, String column) {
    return product.mirror().table(table).schema().findType(column).toString();
  }

  /** The C library's own locale with other decimal places, since a machine may have no other. */
  private static String locale(int places) throws IOException {
    Path plain = Path.of("/usr/lib/locale/C.utf8");
    Path folder = Files.createDirectories(server.data().resolveSibling("money" + places));
    Files.copy(plain.resolve("LC_CTYPE"), folder.resolve("LC_CTYPE"));
    byte[] monetary = Files.readAllBytes(plain.resolve("LC_MONETARY"));
    // After a magic number and a count come the items' offsets, of which frac_digits is the ninth.
    monetary[
            ByteBuffer.wrap(monetary)
                .order(ByteOrder.nativeOrder())
                .getInt((2 + 8) * Integer.BYTES)] =
        (byte) places;
    Files.write(folder.resolve("LC_MONETARY"), monetary);
    return folder.getFileName().toString();
  }
}
