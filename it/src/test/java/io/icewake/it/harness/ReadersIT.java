package io.icewake.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.testing.Database;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The other tests rest on the readers and the comparison, so these are tested without icewake. */
class ReadersIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void everyReaderShowsATableThatSparkWroteAndEveryDifferenceIsSeen() {
    Path warehouse = harness.folder("warehouse");
    QueryEngine.Session spark = QueryEngine.spark().onEmbeddedCatalog(warehouse);
    QueryEngine.Session trino = QueryEngine.trino().onEmbeddedCatalog(warehouse);
    Database source = harness.database();
    source.execute(
        """
        create extension hstore;
        create table t (id int, price numeric(12, 8), at timestamptz, local timestamp, day date,
          bytes bytea, tags text[], pairs hstore, ratio real, times timestamptz[]);
        insert into t values (1, 0.00000001, '2024-02-29 12:00:00.000001Z', '0001-01-01', '1500-03-01',
          '\\x00ff', array['ü"\\', null], 'a=>b', 0.1, '{2000-01-01Z}');
        insert into t (id) values (2)""");
    spark.sql("create namespace public");
    spark.sql(
        """
        create table public.t tblproperties ('icewake.source-table' = 'public.t') as values
          (1, 0.00000001, timestamp '2024-02-29 12:00:00.000001Z', timestamp_ntz '0001-01-01',
            date '1500-03-01', x'00ff', array('ü"\\\\', null), map('a', 'b'), 0.1f,
            array(timestamp '2000-01-01')),
          (2, null, null, null, null, null, null, null, null, null)
          as t(id, price, at, local, day, bytes, tags, pairs, ratio, times)""");

    Rows rows = new WarehouseReader(warehouse).rows("public.t");
    for (Rows read : List.of(rows, spark.sql("table public.t"), trino.sql("table public.t"))) {
      Comparison.assertSameRows(source, "t", read);
    }

    trino.sql("insert into public.t (id) values (2)");
    trino.sql("alter table public.t execute optimize");
    spark.sql("call system.rewrite_data_files('public.t', options => map('rewrite-all', 'true'))");
    assertThat(Comparison.difference(source, "t", spark.sql("table public.t")))
        .contains("too many: [2, null");
    source.execute("update t set at = at + interval '1 microsecond'");
    assertThat(Comparison.difference(source, "t", rows))
        .contains("missing: [1, ", "too many: [1, ");
    assertThat(Comparison.difference(source, "t", rows.select("id"))).contains("has the columns");
  }
}
