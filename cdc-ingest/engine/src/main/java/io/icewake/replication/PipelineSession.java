package io.icewake.replication;

import io.icewake.catalog.CatalogTimeouts;
import io.icewake.catalog.InternalTables;
import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.rows.RejectedValues;
import io.icewake.rows.TableRules;
import io.icewake.source.Source;
import io.icewake.writer.TableWriter;
import io.icewake.writer.table.TableWriters;
import java.time.Clock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;

/** What all tables share, from one connection to the source until the next failure. */
public record PipelineSession(
    Settings settings,
    Catalog catalog,
    Source source,
    TableWriters writers,
    Workers workers,
    Clock clock,
    RewriteWatch rewrites) {

  /**
   * Opens a table. Each later reading of its metadata gets as long, and at least the usual time.
   */
  TableWriter openWriter(TableRules rules, Duration timeout) {
    return open(rules, timeout, new AtomicBoolean());
  }

  /**
   * The same, for {@link ResumePoint#find} at once, whose look at the table needs no second load.
   */
  TableWriter openToResume(TableRules rules, Duration timeout) {
    return open(rules, timeout, new AtomicBoolean(true));
  }

  private TableWriter open(TableRules rules, Duration timeout, AtomicBoolean justLoaded) {
    TableIdentifier name = rules.identifier();
    Duration later = Collections.max(List.of(timeout, TableRetry.OPEN_TIMEOUT));
    Function<TableOperations, @Nullable TableMetadata> refresher =
        table ->
            justLoaded.getAndSet(false)
                ? table.current()
                : read(name, later, () -> Optional.ofNullable(table.refresh())).orElse(null);
    return read(name, timeout, () -> writers.open(name, rules.options(), refresher));
  }

  /** Throws if the table exists, and the store would fail its next commit. */
  void probe(TableRules rules, Duration timeout) {
    TableIdentifier name = rules.identifier();
    Table table = read(name, timeout, () -> InternalTables.find(catalog, name)).orElse(null);
    if (table != null && workers.within(timeout, () -> StoreProbe.run(table)).isEmpty()) {
      throw CatalogTimeouts.timedOut(
          "The store did not read and write the files of " + name, timeout);
    }
  }

  /** For a table that has had so many values rejected before. */
  RejectedValues rejectedValues(TableRules rules, long count) {
    Supplier<Table> table =
        () ->
            read(
                InternalTables.REJECTED_VALUES,
                TableRetry.OPEN_TIMEOUT,
                () -> RejectedValues.table(catalog));
    return new RejectedValues(table, settings.name(), rules.name(), count);
  }

  private <T> T read(TableIdentifier table, Duration timeout, Supplier<T> work) {
    return workers
        .within(timeout, work)
        .orElseThrow(() -> CatalogTimeouts.timedOut(table, timeout));
  }
}
