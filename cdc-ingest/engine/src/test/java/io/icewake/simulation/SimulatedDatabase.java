package io.icewake.simulation;

import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The source's server: its tables, its log, and what it keeps for the pipeline. */
final class SimulatedDatabase {
  /** Room between two commits, because a view's position is that of no transaction. */
  private static final int STRIDE = 10;

  private final Map<TableName, TableHistory> tables = new LinkedHashMap<>();
  private final Set<String> published = new HashSet<>();
  private final List<LogEvent> log = new ArrayList<>();
  private final Clock clock;
  private long position = STRIDE;
  private long keptAfter = Long.MAX_VALUE;
  private SimulatedSource claimant;

  SimulatedDatabase(Clock clock) {
    this.clock = clock;
  }

  Collection<TableHistory> tables() {
    return tables.values();
  }

  TableHistory table(TableName name) {
    return tables.get(name);
  }

  void add(TableHistory table) {
    tables.put(table.name(), table);
  }

  /** That of the last commit. */
  long position() {
    return position;
  }

  /** After the last commit and before the next. */
  Lsn present() {
    return new Lsn(position + STRIDE / 2);
  }

  /** That of the transaction under way. */
  long nextPosition() {
    return position + STRIDE;
  }

  /** Odd, which tells it from the daemon's own times. */
  long timeMicros() {
    return clock.millis() * 1000 + 1;
  }

  /** Adds an event to the transaction under way, if the table is published. */
  void log(LogEvent.TableEvent event) {
    if (published.contains(event.tableId())) {
      log.add(event);
    }
  }

  void commit() {
    position += STRIDE;
    log.add(new LogEvent.Commit(new Lsn(position), timeMicros()));
  }

  void publish(SourceTable table) {
    published.add(table.id());
  }

  List<LogEvent> events() {
    return log;
  }

  /** The log up to here is gone. */
  long keptAfter() {
    return keptAfter;
  }

  void keepAfter(long next) {
    keptAfter = next;
  }

  boolean claim(SimulatedSource source) {
    if (claimant == null || !claimant.isConnected()) {
      claimant = source;
    }
    return claimant == source;
  }
}
