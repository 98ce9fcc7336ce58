package io.icewake.writer.example;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import io.icewake.writer.table.TableWriters;
import io.icewake.writer.table.WriterOptions;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;

final class Prices {
  private Prices() {}

  static void write(Catalog catalog) {
    var options = new WriterOptions("shop", 1, 2, DeleteStrategy.ADAPTIVE);
    var writers = new TableWriters(catalog, options, new IndexBudget(64 << 20), Clock.systemUTC());
    var table = new TableOptions("prices", TableMode.MIRROR, List.of(), Map.of());
    var item = new Column(1, "item", Types.StringType.get());
    var cents = new Column(2, "cents", Types.LongType.get());
    var keyedByItem = new TableShape(List.of(item, cents), List.of(0));

    try (TableWriter writer = writers.open(TableIdentifier.of("shop", "prices"), table)) {
      writer.reshape(keyedByItem);
      writer.apply(new RowChange.Insert(new Object[] {"tea", 350L}), 0);
      writer.apply(new RowChange.Insert(new Object[] {"jam", 420L}), 0);
      writer.commit("offset 2", Map.of());

      writer.apply(new RowChange.Update(null, new Object[] {"tea", 380L}), 0);
      writer.apply(new RowChange.Delete(new Object[] {"jam", null}), 0);
      writer.commit("offset 4", Map.of());
    }
  }
}
