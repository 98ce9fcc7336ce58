package io.icewake.verify;

import io.icewake.source.ChangeStream;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.spool.EventSpool;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The part of the log between some mirrors and a source snapshot, spooled table by table. */
final class ChangesInFlight implements AutoCloseable {
  private static final Duration POLL = Duration.ofSeconds(1);

  private final Source source;
  private final Map<String, EventSpool> spools = new HashMap<>();
  private final Map<String, Set<Child>> childrenByTableId = new HashMap<>();
  private final Set<TableName> cascadedTo = new HashSet<>();

  /** A mirror that the foreign keys of its ancestors can change with no event. */
  private record Child(MirrorBaseline baseline, TableDecoder table, ForeignKeyDecoder keys) {}

  ChangesInFlight(Source source) {
    this.source = source;
  }

  /** Reads from the earliest baseline until the log has passed a position. */
  void read(Source.RetainedLog held, List<MirrorBaseline> baselines, LogPosition end) {
    baselines.forEach(this::of);
    LogPosition at = Collections.min(baselines.stream().map(MirrorBaseline::position).toList());
    // A quiet log would never show that it has nothing more before the end.
    source.heartbeat();
    Set<EventSpool> touched = new HashSet<>();
    try (ChangeStream log = held.open(at)) {
      for (MirrorBaseline baseline : baselines) {
        TableDecoder table = source.decoder(baseline.metadata().source().table(source));
        table.foreignKeys().ifPresent(keys -> watch(new Child(baseline, table, keys)));
      }
      while (true) {
        for (LogEvent event : log.poll(POLL)) {
          if (event instanceof LogEvent.TableEvent change) {
            followCascades(change, at);
            for (EventSpool spool : spoolsOf(change.tableId())) {
              spool.add(change);
              touched.add(spool);
            }
          } else if (event instanceof LogEvent.Commit commit) {
            touched.forEach(spool -> spool.add(commit));
            touched.clear();
            at = commit.position();
            if (!at.isBefore(end)) {
              return;
            }
          }
        }
      }
    }
  }

  /** Whether a foreign key may have changed the table since its last commit. */
  boolean mayHaveCascadedTo(MirrorBaseline baseline) {
    return cascadedTo.contains(baseline.name());
  }

  EventSpool of(MirrorBaseline baseline) {
    return spools.computeIfAbsent(
        baseline.metadata().source().id(), id -> new EventSpool(id, source::position));
  }

  @Override
  public void close() {
    spools.values().forEach(EventSpool::close);
  }

  private Collection<EventSpool> spoolsOf(String tableId) {
    if (tableId.equals(SchemaChangeEvent.EVERY_TABLE)) {
      return spools.values();
    }
    return spools.containsKey(tableId) ? List.of(spools.get(tableId)) : List.of();
  }

  private void followCascades(LogEvent.TableEvent event, LogPosition at) {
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
