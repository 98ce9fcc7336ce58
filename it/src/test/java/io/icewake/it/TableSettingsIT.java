package io.icewake.it;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The settings under {@code tables}, and the names that tables get. */
class TableSettingsIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void softDeleteAndHistoryLoseNoRowToADeleteATruncateOrANewCopy() {
    Database source = harness.database();
    Product product =
        harness
            .product(source)
            .setForTable("public.soft", "mode", "soft-delete")
            .setForTable("public.log", "mode", "history");
    onBoth(source, "create table %s (id int primary key, v text)");
    onBoth(source, "insert into %s values (1, 'a'), (2, 'b'), (3, 'c')");
    product.runOnce();

    onBoth(source, "update %s set v = 'A' where id = 1");
    onBoth(source, "delete from %s where id = 2");
    onBoth(source, "update %s set id = 4 where id = 3");
    product.runOnce();
    assertThat(lines(product.mirror().rows("public.soft")))
        .containsExactlyInAnyOrder("1 A false", "2 b true", "3 c true", "4 c false");

    source.execute(
        "update soft set v = 'last' where id = 4", "insert into soft values (5, 'brief')");
    onBoth(source, "truncate %s");
    onBoth(source, "insert into %s values (2, 'again')");
    product.command("resync", "--all").assertExit(0);
    assertThat(lines(product.mirror().rows("public.soft")))
        .containsExactlyInAnyOrder(
            "1 A true", "2 again false", "3 c true", "4 last true", "5 brief true");

    Rows history = product.mirror().rows("public.log");
    assertThat(history.column("_sequence")).doesNotHaveDuplicates();
    List<String> inOrder =
        history.select("_sequence", "_op", "id").values().stream()
            .sorted(Comparator.comparingLong(row -> Long.parseLong(row.get(0))))
            .map(row -> row.get(1) + " " + row.get(2))
            .toList();
    assertThat(inOrder.subList(0, 3)).containsExactlyInAnyOrder("copy 1", "copy 2", "copy 3");
    assertThat(inOrder.subList(3, inOrder.size()))
        .containsExactly(
            "update 1", "delete 2", "delete 3", "insert 4", "truncate null", "insert 2");
  }

  @Test
  void aHistoryCannotHideAColumnThatItsFilesArePartitionedBy() {
    Database source = harness.database();
    source.execute(
        "create table t (id int primary key, email text)", "insert into t values (1, 'a')");
    Product product =
        harness
            .product(source)
            .setForTable("public.t", "mode", "history")
            .setForTable("public.t", "partition-by", List.of("bucket(4, email)"));
    product.runOnce();
    product
        .setForTable("public.t", "partition-by", List.of())
        .setForTable("public.t", "columns", Map.of("email", "drop"));

    assertThat(product.command("resync", "public.t").assertExit(2).output())
        .contains("partitioned by the plain values of email", "Drop the Iceberg table");
  }

  @Test
  @Tag("core")
  void droppedAndHashedValuesReachNoFileAndNoLog() throws IOException {
    Database source = harness.database();
    source.execute(
        "create table people (email text primary key, ssn text, name text)",
        "insert into people values ('hidden-1@x', 'hidden-2', 'shown-1')");
    Product product =
        harness
            .product(source)
            .set("hash-secret", "hidden-secret")
            .environment("ICEWAKE_LOG", "debug")
            .setForTable("public.people", "columns", Map.of("ssn", "drop", "email", "hash"))
            .setForTable(
                "public.people",
                "properties",
                Map.of("write.parquet.compression-codec", "uncompressed"));
    String output = product.runOnce().output();
    String hash = product.mirror().rows("public.people").column("email").get(0);

    source.execute(
        "alter table people rename ssn to tax_id",
        "insert into people values ('hidden-3@x', 'hidden-4', 'shown-2')",
        "update people set name = 'shown-3', tax_id = 'hidden-5' where name = 'shown-1'");
    output += product.runOnce().output() + product.command("status").assertExit(0).output();

    Rows rows = product.mirror().rows("public.people");
    assertThat(rows.columns()).containsExactly("email", "name");
    assertThat(rows.column("name")).containsExactlyInAnyOrder("shown-2", "shown-3");
    assertThat(rows.where("name", "shown-3").column("email")).containsExactly(hash);
    assertThat(output + everyByteOf(product.warehouse()))
        .contains("shown-3")
        .doesNotContain("hidden-");

    product.set("hash-secret", "another-secret");
    assertThat(product.command("run", "--once").assertExit(2).err()).contains("resync");
    product.command("resync", "public.people").assertExit(0);
    assertThat(product.mirror().rows("public.people").column("email"))
        .hasSize(2)
        .doesNotContain(hash);

    source.execute(
        "create table successor as select name, tax_id, email from people; alter table successor add primary key (email); drop table people; alter table successor rename to people");
    product.runOnce();
    assertThat(everyByteOf(product.warehouse())).doesNotContain("hidden-");
  }

  @Test
  void aChosenKeyMustBeUniqueAndCarriedByTheLog() {
    Database source = harness.database();
    source.execute(
        "create table parts (id int primary key, code text not null unique, v int not null)",
        "insert into parts values (1, 'a', 1), (2, 'b', 1)");
    Product product = harness.product(source).setForTable("public.parts", "key", "code");
    assertThat(product.command("run", "--once").assertExit(2).err())
        .contains("public.parts", "code")
        .containsIgnoringCase("replica identity");

    source.execute("alter table parts replica identity full");
    product.setForTable("public.parts", "key", "v");
    assertThat(product.command("run", "--once").assertExit(2).err()).contains("unique");

    product.setForTable("public.parts", "key", "code").runOnce();
    source.execute("update parts set code = 'c' where id = 1", "update parts set id = id + 10");
    product.runOnce();
    product.assertMirrored("public.parts");
    assertThat(product.mirror().table("public.parts").schema().identifierFieldNames())
        .containsExactly("code");
  }

  @ParameterizedTest
  @CsvSource({"mixed, 1GiB", "adaptive, 64KiB", "position, 64KiB"})
  void rowsMoveBetweenPartitionsAlsoAfterThePartitioningChanged(String deletes, String memory) {
    Database source = harness.database();
    source.execute(
        "create table orders (id uuid primary key, n int, at timestamptz, paid date, status text)",
        """
        insert into orders select md5(n::text)::uuid, n,
          '2026-01-01 23:30Z'::timestamptz + n % 2 * interval '1 hour', '1969-12-31', 'a/new'
        from generate_series(1, 6000) n""");
    Product product =
        harness
            .product(source)
            .set("index.deletes", deletes)
            .set("index.memory", memory)
            .set("maintenance.enabled", false)
            .setForTable("public.orders", "partition-by", List.of("day(at)", "status"));
    product.runOnce();
    source.execute(
        "update orders set status = null, at = at + interval '2 days' where n % 3 = 0",
        "delete from orders where n % 7 = 0");
    product.runOnce();
    product.assertMirrored("public.orders");

    product.setForTable(
        "public.orders",
        "partition-by",
        List.of("hour(at)", "month(paid)", "bucket(2, id)", "truncate(1, status)"));
    source.execute(
        "update orders set status = 'paid', paid = '2026-02-01' where n % 2 = 0",
        "delete from orders where n % 5 = 0");
    product.runOnce();
    product.assertMirrored("public.orders");

    Table table = product.mirror().table("public.orders");
    assertThat(table.spec().fields())
        .extracting(field -> field.transform().toString())
        .containsExactlyInAnyOrder("hour", "month", "bucket[2]", "truncate[1]");
    assertThat(WarehouseReader.total(table, "added-equality-deletes") > 0)
        .isEqualTo(!deletes.equals("position"));
  }

  @Test
  void oddNamesAreKeptOrSimplifiedAndCollidingOnesAreRefused() {
    Database source = harness.database();
    String odd = "\"Sales Team\".\"Order-Lines'; --\"";
    source.execute(
        "create schema \"Sales Team\"",
        "create table %s (\"the id\" int primary key, \"a.b\" text, \"größe\" int, \"1\"\"\" int)"
            .formatted(odd),
        "insert into %s values (1, 'x', 2, 3)".formatted(odd),
        "create table \"Item\" (id int primary key); create table item (id int primary key)");
    Product product = harness.product(source);
    Command refused = product.command("run", "--once").assertExit(2);
    assertThat(refused.err()).contains("public.Item", "public.item");
    assertThat(product.mirror().tables()).isEmpty();

    product.setForTable("public.Item", "name", "other.item").runOnce();
    source.execute("update %s set \"a.b\" = 'y'".formatted(odd), "insert into \"Item\" values (1)");
    product.runOnce();

    String name = "Sales Team.Order-Lines'; --";
    Comparison.assertSameRows(source, odd, product.mirror().rows(name));
    assertThat(product.mirror().table(name).location()).endsWith("/sales_team/order_lines_____");
    assertThat(product.mirror().table("public.Item").location()).endsWith("/other/item");
    assertThat(product.mirror().rows("public.Item").values()).hasSize(1);
    product.assertMirrored("public.item");
  }

  private static void onBoth(Database source, String sql) {
    source.execute(sql.formatted("soft"), sql.formatted("log"));
  }

  private static List<String> lines(Rows rows) {
    return rows.values().stream().map(row -> String.join(" ", row)).toList();
  }

  private static String everyByteOf(Path folder) throws IOException {
    StringBuilder text = new StringBuilder();
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        text.append(Files.readString(file, ISO_8859_1));
      }
    }
    return text.toString();
  }
}
