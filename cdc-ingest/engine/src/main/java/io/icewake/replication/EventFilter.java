package io.icewake.replication;

import io.icewake.source.LogEvent;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.writer.scratch.ScratchException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.ToLongFunction;

/**
 * Picks one table's events from those that its inbox was given: its own, and those of the ancestors
 * whose changes can reach it through foreign keys. The set of ancestors only grows. It comes from
 * schema polls, which are ahead of the log, and from the table's decoder, which may be behind.
 */
public final class EventFilter {
  private static final long CURRENT = Long.MAX_VALUE;

  private final TableReplicator table;
  private final ToLongFunction<String> subscribe;
  private final Set<String> ancestors = new HashSet<>();

  /** While the decoder lags the log, the serial up to which the ancestors were known. */
  private long knownThrough = CURRENT;

  private boolean missedEvents;

  /** Takes {@link CascadeRouter#subscribe} for this table. */
  EventFilter(TableReplicator table, ToLongFunction<String> subscribe) {
    this.table = table;
    this.subscribe = subscribe;
  }

  public void addAncestors(Set<String> ids) {
    for (String id : ids) {
      if (ancestors.add(id)) {
        missedEvents |= subscribe.applyAsLong(id) > knownThrough;
      }
    }
  }

  void apply(List<LogEvent> events) {
    EventRoute route = table.route();
    for (LogEvent event : events) {
      if (event instanceof LogEvent.Commit commit) {
        keep(commit);
        route.endTransaction(commit);
      } else if (event instanceof LogEvent.TableEvent change && concernsTable(change)) {
        keep(change);
        route.accept(change);
      }
    }
  }

  boolean hasAncestor(String id) {
    return ancestors.contains(id);
  }

  /** Takes the ancestors that the decoder knows, after all events up to a serial. */
  void trackAncestors(long serial) {
    table.route().child().ifPresent(child -> addAncestors(child.ancestors()));
    knownThrough = table.isLagging() ? Math.min(knownThrough, serial) : CURRENT;
  }

  /** Whether, since the last call, it got an ancestor whose events had already gone by. */
  boolean takeMissedEvents() {
    boolean missed = missedEvents;
    missedEvents = false;
    return missed;
  }

  /** A copy's kept rows need each event, wherever else it goes. */
  private void keep(LogEvent event) {
    try {
      table.route().kept().add(event);
    } catch (ScratchException e) {
      table.handle(e);
    }
  }

  private boolean concernsTable(LogEvent.TableEvent event) {
    String id = event.tableId();
    return event instanceof LogEvent.ParentEvent
        ? hasAncestor(id)
        : id.equals(table.sourceId()) || id.equals(SchemaChangeEvent.EVERY_TABLE);
  }
}
