package io.icewake.verify;

import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.spool.EventSpool;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The part of the log between some mirrors and a view, put aside table by table. */
final class ChangesInFlight implements AutoCloseable {
  private static final Duration POLL = Duration.ofSeconds(1);

  private final Source source;
  private final Map<String, EventSpool> spools = new HashMap<>();

  ChangesInFlight(Source source) {
    this.source = source;
  }

  /** Reads from the earliest baseline until the log has passed a position. */
  CascadesInFlight read(Source.RetainedLog held, List<MirrorBaseline> baselines, LogPosition end) {
    baselines.forEach(this::of);
    LogPosition start = Collections.min(baselines.stream().map(MirrorBaseline::position).toList());
    // A quiet log would never show that it has nothing more before the end.
    source.heartbeat();
    Set<EventSpool> touched = new HashSet<>();
    try (ChangeStream log = held.open(start)) {
      CascadesInFlight cascades = new CascadesInFlight(source, baselines, start);
      while (true) {
        for (LogEvent event : log.poll(POLL)) {
          cascades.accept(event);
          if (event instanceof LogEvent.TableEvent change) {
            EventSpool spool = spools.get(change.tableId());
            if (spool != null) {
              spool.add(change);
              touched.add(spool);
            } else if (change.tableId().equals(SchemaChangeEvent.EVERY_TABLE)) {
              spools.values().forEach(each -> each.add(change));
              touched.addAll(spools.values());
            }
          } else if (event instanceof LogEvent.Commit commit) {
            touched.forEach(spool -> spool.add(commit));
            touched.clear();
            if (!commit.position().isBefore(end)) {
              return cascades;
            }
          }
        }
      }
    }
  }

  EventSpool of(MirrorBaseline baseline) {
    return spools.computeIfAbsent(
        baseline.notes().source().id(), id -> new EventSpool(id, source::position));
  }

  @Override
  public void close() {
    spools.values().forEach(EventSpool::close);
  }
}
