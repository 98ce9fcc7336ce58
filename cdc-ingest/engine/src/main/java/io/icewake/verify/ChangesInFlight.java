package io.icewake.verify;

import io.icewake.source.Log;
import io.icewake.source.LogEvent;
import io.icewake.source.Position;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.spool.Spool;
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
  private final Map<String, Spool> spools = new HashMap<>();

  ChangesInFlight(Source source) {
    this.source = source;
  }

  /** Reads from the earliest baseline until the log has passed a position. */
  CascadesInFlight read(Source.SideLog held, List<Baseline> baselines, Position end) {
    baselines.forEach(this::of);
    Position start = Collections.min(baselines.stream().map(Baseline::position).toList());
    // A quiet log would never show that it has nothing more before the end.
    source.heartbeat();
    Set<Spool> touched = new HashSet<>();
    try (Log log = held.open(start)) {
      CascadesInFlight cascades = new CascadesInFlight(source, baselines, start);
      while (true) {
        for (LogEvent event : log.poll(POLL)) {
          cascades.accept(event);
          if (event instanceof LogEvent.TableEvent change) {
            Spool spool = spools.get(change.tableId());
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

  Spool of(Baseline baseline) {
    return spools.computeIfAbsent(
        baseline.notes().source().id(), id -> new Spool(id, source::position));
  }

  @Override
  public void close() {
    spools.values().forEach(Spool::close);
  }
}
