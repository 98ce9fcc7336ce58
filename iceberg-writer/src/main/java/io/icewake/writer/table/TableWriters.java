package io.icewake.writer.table;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import io.icewake.writer.commit.Owner;
import io.icewake.writer.commit.TableLog;
import io.icewake.writer.lookup.LazyIndex;
import io.icewake.writer.schema.TableSettings;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;

/** Opens the writers of one pipeline. Any thread may use it. */
public final class TableWriters {
  private final Catalog catalog;
  private final WriterOptions options;
  private final IndexBudget budget;
  private final Clock clock;

  /** The clock tells the age of snapshots, and when maintenance is due. */
  public TableWriters(Catalog catalog, WriterOptions options, IndexBudget budget, Clock clock) {
    this.catalog = catalog;
    this.options = options;
    this.budget = budget;
    this.clock = clock;
  }

  /**
   * Opens a table that may not exist yet. It reads the table's metadata and creates nothing.
   *
   * @throws TableStateException if the table belongs to another pipeline or source table, or to
   *     none
   */
  public TableWriter open(TableIdentifier name, TableOptions table) {
    Owner owner = new Owner(options.pipeline(), options.epoch(), table.sourceTable());
    TableSettings settings =
        new TableSettings(
            options.targetFileBytes(),
            options.rowGroupBytes(),
            options.deletes() == DeleteStrategy.POSITION,
            table.properties());
    TableState state =
        new TableState(
            new TableLog(catalog, name, owner), settings, new LazyIndex(budget, options.deletes()));
    return new IcebergTableWriter(state, table, options.formatVersion(), clock);
  }
}
