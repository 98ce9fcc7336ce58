package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.QueryEngine;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.util.List;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EnginesIT {
  private static final String[] TABLES = {"public.orders", "public.lines", "public.sessions"};
  private static final String SCHEMA =
      """
      create table orders (id bigint primary key, note text, total numeric(12, 2), paid boolean,
        placed timestamptz, due date, weight double precision, label bytea, tags text[], extra jsonb);
      create table lines (sku text, position int, quantity smallint, primary key (sku, position));
      create table sessions (id uuid primary key, number int, seen timestamp);
      insert into orders
        select g, 'né ' || g, g * 1.25, g % 2 = 0, timestamptz '2024-02-29Z' + g * interval '1.000001 s',
          date '2024-01-01' + g, g / 7.0, int4send(g), array['a', null, g::text], jsonb_build_object('n', g)
        from generate_series(1, 2000) g;
      insert into lines select 'sku-é' || g % 50, g, 1 from generate_series(1, 500) g;
      insert into sessions select md5(g::text)::uuid, g, '2024-03-31 02:30' from generate_series(1, 200) g""";

  @RegisterExtension final TestHarness harness = new TestHarness();

  @ParameterizedTest(name = "{0}, format {1}")
  @CsvSource({"mixed,2", "mixed,3", "adaptive,2", "adaptive,3", "position,2", "position,3"})
  void sparkAndTrinoGetExactlyTheRowsOfTheSource(String deletes, int format) {
    Database source = harness.database();
    source.execute(SCHEMA);
    // With maintenance on, the delete files could be gone before the engines have met them.
    Product product =
        harness
            .product(source)
            .set("index.deletes", deletes)
            .set("target.format-version", format)
            .set("maintenance.enabled", false);
    List<QueryEngine.Session> engines = List.of(product.spark(), product.trino());

    Command daemon = product.start();
    product.awaitMirrored(daemon, TABLES);
    change(source, 1);
    product.awaitMirrored(daemon, TABLES);
    source.execute(
        "truncate sessions; insert into sessions select md5(g::text)::uuid, g from generate_series(1, 90) g");
    change(source, 2);
    product.awaitMirrored(daemon, TABLES);
    daemon.terminate().assertExit(0);
    change(source, 3);
    product.runOnce();

    for (String name : TABLES) {
      Table table = product.mirror().table(name);
      boolean byPosition = !deletes.equals("mixed");
      assertThat(TableUtil.formatVersion(table)).isEqualTo(format);
      assertThat(WarehouseReader.total(table, "added-equality-deletes") == 0).isEqualTo(byPosition);
      if (byPosition) {
        assertThat(
                WarehouseReader.total(
                    table, format == 3 ? "added-dvs" : "added-position-delete-files"))
            .isPositive();
      }
      for (QueryEngine.Session engine : engines) {
        Comparison.assertSameRows(source, name, engine.sql("select * from " + name));
      }
    }
    for (QueryEngine.Session engine : engines) {
      assertThat(engine.sql("select count(*) from public.orders").value())
          .isEqualTo(source.value("select count(*) from orders"));
    }
  }

  /** Touches copied rows, rows of earlier rounds and rows of its own, and moves keys. */
  private static void change(Database source, int round) {
    source.execute(
        """
        insert into orders (id, note) select # * 10000 + g, 'new' from generate_series(1, 100) g;
        update orders set total = #, note = null where id % 5 = 0;
        update orders set total = total + 1 where id % 10 = 0;
        delete from orders where id % 17 = #;
        insert into orders (id, note) values (#, 'back again');
        update orders set id = -id where id > 0 and id % 31 = #;
        update lines set quantity = quantity + 1 where position % 3 = 0;
        update lines set sku = sku || '+' where position % 11 = #;
        delete from lines where position % 13 = #;
        update sessions set seen = now() where number % 2 = 0;
        delete from sessions where number % 7 = #"""
            .replace("#", Integer.toString(round)));
  }
}
