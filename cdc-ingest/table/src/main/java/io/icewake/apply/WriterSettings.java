package io.icewake.apply;

import io.icewake.config.Settings;
import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.writer.table.TableWriters;
import io.icewake.writer.table.WriterOptions;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;

/** Wires the settings to the writer library. */
public final class WriterSettings {
  private WriterSettings() {}

  /** Writers that commit under an owner's epoch and share the index memory. */
  public static TableWriters writers(Settings settings, Catalog catalog, long epoch, Clock clock) {
    WriterOptions options =
        new WriterOptions(
            settings.name(),
            epoch,
            settings.target().formatVersion(),
            DeleteStrategy.valueOf(settings.index().deletes().name()));
    return new TableWriters(
        catalog, options, new IndexBudget(settings.index().memoryBytes()), clock);
  }
}
