package io.icewake.it.bench;

import io.icewake.catalog.Catalogs;
import io.icewake.config.TargetSettings;
import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.index.IndexOptions;
import io.icewake.writer.Load;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableWriter;
import io.icewake.writer.table.TableWriters;
import io.icewake.writer.table.WriterOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;

/** The real writer on one table in a warehouse of its own, set up as the daemon's defaults do. */
final class WriterFixture implements AutoCloseable {
  static final long BUFFER_BYTES = 256L << 20;
  static final String TABLE = Shape.table(0);

  private final Path warehouse;
  private final Catalog catalog;
  private final TableWriter writer;
  private long commits;

  /** Starts with a copy of the model's rows. */
  WriterFixture(Plan plan, Model model, IndexOptions synopses, Clock clock) throws IOException {
    warehouse = plan.newFolder("warehouse");
    catalog = Catalogs.open(new TargetSettings("file:" + warehouse, Map.of(), "{schema}", 2));
    ((SupportsNamespaces) catalog).createNamespace(Namespace.of("public"));
    WriterOptions options = new WriterOptions("bench", 1, 2, DeleteStrategy.ADAPTIVE);
    writer =
        new TableWriters(catalog, options, new IndexBudget(1L << 30, synopses), clock)
            .open(
                TableIdentifier.parse(TABLE),
                new TableOptions(TABLE, TableMode.MIRROR, List.of(), Map.of()));
    Load load = writer.load(Shape.REFERENCE.forWriter(), clock.instant());
    try (Load.Part part = load.part(BUFFER_BYTES)) {
      model.rows().forEach(part::add);
      part.finish();
    }
    load.finish();
    commit(List.of());
  }

  WriterFixture(Plan plan, Model model) throws IOException {
    this(plan, model, IndexOptions.DEFAULT, Clock.systemUTC());
  }

  /** Applies the changes and commits them, and returns the seconds that it took. */
  double commit(List<RowChange> changes) {
    long start = System.nanoTime();
    for (RowChange change : changes) {
      writer.apply(change, 0);
      if (writer.bufferedBytes() > BUFFER_BYTES) {
        writer.spill();
      }
    }
    writer.commit(Long.toString(++commits), Map.of());
    return Numbers.secondsSince(start);
  }

  TableWriter writer() {
    return writer;
  }

  Path warehouse() {
    return warehouse;
  }

  Table table() {
    return catalog.loadTable(TableIdentifier.parse(TABLE));
  }

  void check(TableDigest expected) throws IOException {
    expected.check("Iceberg's reader", TableDigest.of(Shape.REFERENCE, table()));
  }

  @Override
  public void close() throws IOException {
    writer.close();
    Catalogs.close(catalog);
    Folders.delete(warehouse);
  }
}
