package io.icewake.verify;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Notices the tables that a foreign key may have changed since their last commit, unlogged. */
final class CascadesInFlight {
  private final Map<String, Set<Watched>> byTableId = new HashMap<>();
  private final Set<TableName> reached = new HashSet<>();
  private LogPosition position;

  private record Watched(MirrorBaseline baseline, TableDecoder table, ForeignKeyDecoder keys) {}

  /** Takes the log from a position that is no later than any baseline's. */
  CascadesInFlight(Source source, List<MirrorBaseline> baselines, LogPosition start) {
    position = start;
    for (MirrorBaseline baseline : baselines) {
      TableDecoder table = source.decoder(baseline.notes().source().table(source));
      table.foreignKeys().ifPresent(keys -> watch(new Watched(baseline, table, keys)));
    }
  }

  void accept(LogEvent event) {
    if (event instanceof LogEvent.Commit commit) {
      position = commit.position();
    } else if (event instanceof LogEvent.TableEvent change) {
      for (Watched one : new ArrayList<>(byTableId.getOrDefault(change.tableId(), Set.of()))) {
        if (!position.isBefore(one.baseline.position())) {
          accept(change, one);
        }
      }
    }
  }

  boolean mayHaveReached(TableName table) {
    return reached.contains(table);
  }

  private void accept(LogEvent.TableEvent event, Watched one) {
    boolean acts = false;
    if (event instanceof DataChangeEvent row) {
      acts = row.mayCascade() && !one.keys.parentChanges(row).isEmpty();
    } else if (event instanceof SchemaChangeEvent notice) {
      if (notice.tableId().equals(one.table.table().id())) {
        one.table.apply(notice);
      }
      one.keys.applyToAncestor(notice);
      watch(one);
      acts = one.keys.doubt().isPresent();
    }
    if (acts) {
      reached.add(one.baseline.name());
    }
  }

  private void watch(Watched one) {
    List<String> ids = new ArrayList<>(List.of(one.table.table().id()));
    one.keys.keys().forEach(key -> ids.add(key.parent()));
    ids.forEach(id -> byTableId.computeIfAbsent(id, none -> new LinkedHashSet<>()).add(one));
  }
}
