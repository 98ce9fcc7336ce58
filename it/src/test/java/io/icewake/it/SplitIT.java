package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.catalog.Catalogs;
import io.icewake.config.TargetSettings;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Two daemons on one database and one catalog, as docs/scaling.md describes it. */
class SplitIT {
  private static final String COLUMNS = " (id int primary key, v numeric(5, 1))";

  @RegisterExtension final TestHarness harness = new TestHarness();

  private Database source;
  private int rounds;

  @Test
  void twoDaemonsShareACatalogAndAGroupMovesFromOneToTheOther() throws IOException {
    source = harness.database();
    for (String table : List.of("orders", "lines", "visits", "audit")) {
      source.execute("create table " + table + COLUMNS);
    }
    Product shop = harness.product(source).set("source.exclude", "public.audit");
    Product rest =
        harness
            .product(source)
            .set("name", source.name() + "_rest")
            .set("target.warehouse", shop.warehouse().toString())
            .set("source.include", List.of("public.audit", "public.late"));

    // Both make the catalog, the namespaces and the table of rejected values at once.
    Command first = shop.set("commit.interval", "200ms").start();
    Command second = rest.set("commit.interval", "200ms").start();
    changeUntilMirrored(shop, first, second);

    source.execute("create table late" + COLUMNS + "; insert into late values (1, 1)");
    Supplier<String> logs = () -> first.err() + second.err();
    first.await(
        "one to give way",
        () ->
            logs.get().contains("public.late is suspended")
                && logs.get().contains("public.late: copy published"));
    assertThat(logs.get())
        .containsOnlyOnce("public.late: copy published")
        .contains("exclude public.late");
    shop.assertMirrored("public.late");
    source.execute("drop table late");
    first.terminate().assertExit(0);
    second.terminate().assertExit(0);
    assertThat(logs.get()).doesNotContain("failed");

    JsonNode groups =
        new ObjectMapper()
            .readTree(shop.command("status", "--json").assertExit(0).out())
            .get("groups");
    assertThat(groups.findValues("tables"))
        .map(JsonNode::toString)
        .startsWith("[\"public.lines\",\"public.orders\"]")
        .contains("[\"public.visits\"]");

    shop.set("source.exclude", List.of("public.audit", "public.visits"));
    rest.set("source.include", List.of("public.audit", "public.visits"));
    Catalog catalog =
        Catalogs.open(new TargetSettings("file:" + shop.warehouse(), Map.of(), "{schema}", 2));
    catalog
        .loadTable(TableIdentifier.of("public", "visits"))
        .updateProperties()
        .set("icewake.pipeline", source.name() + "_rest")
        .commit();
    Catalogs.close(catalog);
    changeUntilMirrored(shop, shop.start(), rest.start());

    assertThat(shop.command("status").assertExit(0).out())
        .contains("- public.lines, public.orders (watched since")
        .doesNotContain("visits");
  }

  private void changeUntilMirrored(Product product, Command first, Command second) {
    for (Command daemon : List.of(first, second)) {
      daemon.awaitOutput("Mirroring");
    }
    for (int left = 6; left > 0; left--) {
      int id = ++rounds;
      source.execute(
          "insert into orders values (%1$d, 'NaN'); insert into lines values (%1$d, 1)"
              .formatted(id),
          "insert into visits values (%d, 1)".formatted(id),
          "insert into audit values (%d, 'NaN')".formatted(id));
      first.await("the rejected values", () -> rejected(product).size() >= 2 * id);
    }
    source.execute("update orders set v = 0; update lines set v = 2", "update audit set v = 0");
    product.awaitMirrored(first, "public.orders", "public.lines");
    product.awaitMirrored(second, "public.visits", "public.audit");
    assertThat(rejected(product)).hasSize(2 * rounds).doesNotHaveDuplicates();
  }

  private static List<List<String>> rejected(Product product) {
    return product.mirror().tables().stream()
        .filter(table -> table.location().endsWith("/rejected_values"))
        .map(WarehouseReader::rows)
        .map(rows -> rows.select("pipeline", "source_table", "row_key"))
        .map(Rows::values)
        .findAny()
        .orElse(List.of());
  }
}
