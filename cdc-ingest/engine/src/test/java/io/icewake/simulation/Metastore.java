package io.icewake.simulation;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;

/** The catalog's server: each table's present metadata, swapped on condition. */
final class Metastore {
  /** A commit on its way. */
  record Swap(TableIdentifier table, String from, TableMetadata to) {}

  private final Map<TableIdentifier, TableMetadata> tables = new LinkedHashMap<>();
  private final Set<Namespace> namespaces = new HashSet<>();
  private final Deque<Swap> delayed = new ArrayDeque<>();
  private final SimulatedStore store;
  private final Trace trace;
  private BiConsumer<TableIdentifier, TableMetadata> listener = (name, table) -> {};

  Metastore(SimulatedStore store, Trace trace) {
    this.store = store;
    this.trace = trace;
  }

  /** Tells a listener of each commit as it lands. */
  void watch(BiConsumer<TableIdentifier, TableMetadata> next) {
    listener = next;
  }

  Catalog catalog(CallInterceptor interceptor) {
    return new SimulatedCatalog(this, store.io(interceptor), interceptor);
  }

  /** Null if there is no such table. */
  TableMetadata table(TableIdentifier name) {
    return tables.get(name);
  }

  Set<Namespace> namespaces() {
    return namespaces;
  }

  boolean apply(Swap swap) {
    TableMetadata present = tables.get(swap.table);
    if (!Objects.equals(swap.from, present == null ? null : present.metadataFileLocation())) {
      return false;
    }
    tables.put(swap.table, swap.to);
    listener.accept(swap.table, swap.to);
    return true;
  }

  void delay(Swap swap) {
    delayed.add(swap);
  }

  boolean hasDelayed() {
    return !delayed.isEmpty();
  }

  void deliverDelayed() {
    while (!delayed.isEmpty()) {
      Swap swap = delayed.remove();
      if (apply(swap)) {
        trace.note(CoverageGoal.LATE_COMMIT_LANDED, swap.table);
      }
    }
  }
}
