package io.icewake.verify;

import io.icewake.source.ChangeStream;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.spool.EventSpool;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The part of the log between some mirrors and a source snapshot, spooled table by table. */
final class ChangesInFlight implements AutoCloseable {
  private static final Duration POLL = Duration.ofSeconds(1);

  private final Source source;
  private final Source.RetainedLog held;
  private final Map<String, EventSpool> spools = new HashMap<>();
  private final Map<String, Set<Child>> childrenByTableId = new HashMap<>();
  private final Set<TableName> cascadedTo = new HashSet<>();
  private LogPosition at;
  private LogPosition settled;

  /** A mirror that the foreign keys of its ancestors can change with no event. */
  private record Child(MirrorBaseline baseline, TableDecoder table, ForeignKeyDecoder keys) {}

  /** Reads nothing yet. The start is no later than any baseline. */
  ChangesInFlight(Source source, Source.RetainedLog held, LogPosition start) {
    this.source = source;
    this.held = held;
    at = start;
    settled = start;
  }

  /** Reads until the log has passed a snapshot. */
  void read(List<MirrorBaseline> baselines, SourceSnapshot snapshot) {
    baselines.forEach(this::of);
    // A quiet log would never show that it has nothing more before the end.
    source.heartbeat();
    try (ChangeStream log = held.open(at)) {
      for (MirrorBaseline baseline : baselines) {
        TableDecoder table = source.decoder(baseline.metadata().table(source, baseline.rules()));
        table.foreignKeys().ifPresent(keys -> watch(new Child(baseline, table, keys)));
      }
      LogPosition before = read(log, snapshot.position());
      settled = snapshot.isExact() ? snapshot.position() : before;
    }
  }

  /** Reads on past all that a scan which is not exact may have seen, once that has ended. */
  void readToPresent() {
    LogPosition end = source.heartbeat();
    try (ChangeStream log = held.open(at)) {
      read(log, end);
    }
  }

  /** The position up to which the snapshot is sure to have every transaction. */
  LogPosition settled() {
    return settled;
  }

  /** Whether a foreign key may have changed the table since its last commit. */
  boolean mayHaveCascadedTo(MirrorBaseline baseline) {
    return cascadedTo.contains(baseline.name());
  }

  EventSpool of(MirrorBaseline baseline) {
    return spools.computeIfAbsent(
        baseline.metadata().table(source, baseline.rules()).id(),
        id -> new EventSpool(source::position));
  }

  @Override
  public void close() {
    spools.values().forEach(EventSpool::close);
  }

  /** Gives the last position before the one that reaches the end. */
  private LogPosition read(ChangeStream log, LogPosition end) {
    Set<EventSpool> touched = new HashSet<>();
    while (true) {
      for (LogEvent event : log.poll(POLL)) {
        if (event instanceof LogEvent.TableEvent change) {
          followCascades(change);
          for (EventSpool spool : spoolsOf(change.tableId())) {
            spool.add(change);
            touched.add(spool);
          }
        } else if (event instanceof LogEvent.Commit commit) {
          touched.forEach(spool -> spool.add(commit));
          touched.clear();
          LogPosition before = at;
          at = commit.position();
          if (!at.isBefore(end)) {
            return before;
          }
        }
      }
    }
  }

  private Collection<EventSpool> spoolsOf(String tableId) {
    if (tableId.equals(SchemaChangeEvent.EVERY_TABLE)) {
      return spools.values();
    }
    return spools.containsKey(tableId) ? List.of(spools.get(tableId)) : List.of();
  }

  private void followCascades(LogEvent.TableEvent event) {
    for (Child child : List.copyOf(childrenByTableId.getOrDefault(event.tableId(), Set.of()))) {
      if (!at.isBefore(child.baseline.position()) && follow(child, event)) {
        cascadedTo.add(child.baseline.name());
      }
    }
  }

  /** Tells whether the event may have set off an action. */
  private boolean follow(Child child, LogEvent.TableEvent event) {
    if (event instanceof SchemaChangeEvent change) {
      if (change.tableId().equals(child.table.table().id())) {
        child.table.apply(change);
      }
      child.keys.applyToAncestor(change);
      watch(child);
      return child.keys.doubt().isPresent();
    }
    return event instanceof DataChangeEvent row
        && row.mayCascade()
        && !child.keys.parentChanges(row).isEmpty();
  }

  private void watch(Child child) {
    List<String> ids = new ArrayList<>(List.of(child.table.table().id()));
    child.keys.keys().forEach(key -> ids.add(key.parent()));
    ids.forEach(id -> childrenByTableId.computeIfAbsent(id, none -> new HashSet<>()).add(child));
  }
}
