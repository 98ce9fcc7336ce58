package io.icewake.writer.table;

import io.icewake.index.IndexBudget;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;

/** Opens the writers of one pipeline. Any thread may use it. */
public class TableWriters {
  public TableWriters(Catalog catalog, WriterOptions options, IndexBudget budget, Clock clock) {}

  /**
   * Opens a table that may not exist yet. It reads the table's metadata and creates nothing.
   *
   * @throws TableStateException if the table belongs to another pipeline or source table, or to
   *     none
   */
  public TableWriter open(TableIdentifier name, TableOptions table) {
    throw new UnsupportedOperationException("Cannot open " + name);
  }
}
