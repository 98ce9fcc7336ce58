package io.icewake.replication;

import io.icewake.cascade.CascadeGraph;
import io.icewake.cascade.ChildTable;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.ScanException;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint.Phase;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/**
 * Takes the actions of foreign keys through a pipeline's tables. The pipeline's thread owns it.
 *
 * <p>Each deleted or updated row of an ancestor goes, under a serial, to every table below it, in
 * line with that table's own events. So it is skipped, spooled and replayed just as those are. A
 * table reads its direct parent's values from that event. What the event does to a table in
 * between, it reads from that table's journal, and it waits for one that is behind. Where neither
 * can tell, the table is in doubt, and is copied again before it commits.
 *
 * <p>Tables are settled from the top down before each commit, and commit from the bottom up. A
 * journal does not outlive the process, so this order spares a restart the copy that a table needs
 * once it is behind one that it relies on.
 */
public final class CascadeCoordinator {
  private final Collection<TableReplicator> mirrors;
  private final Map<TableName, Set<String>> ancestors = new HashMap<>();
  private final Map<String, List<TableReplicator>> descendants = new HashMap<>();

  /** By table id, the serial of its last event that could have set off a key. */
  private final Map<String, Long> lastSerials = new HashMap<>();

  /** For each table whose decoder lags the log, the serial up to which its ancestors were known. */
  private final Map<TableName, Long> laggingSince = new HashMap<>();

  /** Tables that lagged while an event of a new ancestor went by. */
  private final Set<TableName> heardLate = new HashSet<>();

  private long serial;

  /** Takes a view of the pipeline's tables that stays up to date. */
  public CascadeCoordinator(Collection<TableReplicator> mirrors) {
    this.mirrors = mirrors;
  }

  /** Adds to a table's ancestors. For a survey, call it before any copy is started. */
  public void addAncestors(TableName table, Set<String> ids) {
    for (String id : ids) {
      if (ancestors.computeIfAbsent(table, none -> new HashSet<>()).add(id)
          && lastSerials.getOrDefault(id, 0L) > laggingSince.getOrDefault(table, serial)) {
        heardLate.add(table);
      }
    }
  }

  /** Takes account of which tables there are, and of what their keys refer to. */
  public void reroute() {
    descendants.clear();
    for (TableReplicator replicator : mirrors) {
      replicator
          .events()
          .child()
          .ifPresent(child -> addAncestors(replicator.name(), child.ancestors()));
      if (isLagging(replicator)) {
        laggingSince.putIfAbsent(replicator.name(), serial);
      } else {
        laggingSince.remove(replicator.name());
      }
      for (String id : ancestors.getOrDefault(replicator.name(), Set.of())) {
        descendants.computeIfAbsent(id, none -> new ArrayList<>()).add(replicator);
      }
    }
    children().forEach((child, replicator) -> child.keepJournal(!below(replicator).isEmpty()));
  }

  /** Hands an event that its own table has had to the tables below that one. */
  public void route(
      LogEvent.TableEvent event, BiConsumer<TableReplicator, LogEvent.TableEvent> delivery) {
    boolean notice = event instanceof SchemaChangeEvent;
    if (!notice && !(event instanceof DataChangeEvent row && row.mayCascade())) {
      return;
    }
    lastSerials.put(event.tableId(), ++serial);
    for (TableReplicator replicator : descendants.getOrDefault(event.tableId(), List.of())) {
      delivery.accept(
          replicator, new LogEvent.ParentEvent(replicator.events().sourceId(), serial, event));
    }
    if (notice) {
      // It may give a table another ancestor, whose very next event must reach that table.
      if (children().keySet().stream().anyMatch(ChildTable::holdsSchemaChange)) {
        settle();
      }
      reroute();
    }
  }

  /** Gives the writers all that the tables hold, and repairs the tables that are in doubt. */
  public void settle() {
    Map<ChildTable, TableReplicator> children = children();
    if (children.isEmpty()) {
      return;
    }
    reroute();
    new CascadeGraph(children.keySet())
        .resolve(
            this::isAwaited,
            (child, failure) -> Objects.requireNonNull(children.get(child)).events().fail(failure));
    reroute();
    children().forEach(this::repairIfInDoubt);
  }

  /**
   * The tables that must commit at a cut, in waves of which each must end before the next begins. A
   * table with no changes is among them if it has relied on one that has some.
   */
  public Collection<List<TableReplicator>> commitOrder() {
    Map<ChildTable, TableReplicator> children = children();
    CascadeGraph tables = new CascadeGraph(children.keySet());
    Map<Integer, List<TableReplicator>> waves = new TreeMap<>(Comparator.reverseOrder());
    for (TableReplicator replicator : mirrors) {
      List<TableReplicator> above =
          replicator
              .events()
              .child()
              .filter(child -> !child.isWaiting())
              .map(child -> tables.reliedOnBy(child).stream().map(children::get).toList())
              .orElse(List.of(replicator));
      if (above.stream().anyMatch(one -> one.events().hasChanges())) {
        waves.computeIfAbsent(above.size(), none -> new ArrayList<>()).add(replicator);
      }
    }
    return waves.values();
  }

  /**
   * Whether a table may move on to the cut. If not, it waits: a table below it has just failed, and
   * will need its journal again once the pipeline has restarted to read the log anew.
   */
  public boolean mayAdvance(TableReplicator replicator) {
    ChildTable child = replicator.events().child().orElse(null);
    if (child != null
        && child.hasJournal()
        && below(replicator).stream().anyMatch(CascadeCoordinator::awaitsRestart)) {
      child.setWaiting(true);
    }
    return child == null || !child.isWaiting();
  }

  /** Whether a table has published a copy, and cascades still keep it from following the log. */
  public static boolean outrun(TableReplicator replicator) {
    return replicator.phase() == Phase.COPYING && replicator.interims().isOutrun();
  }

  /** Whether a table has a copy under way that is worth waiting for. */
  public static boolean awaitsCopy(TableReplicator replicator) {
    return replicator.phase() == Phase.COPYING && !replicator.isStalled() && !outrun(replicator);
  }

  /** Lets only a later copy count as the one that a table has published. */
  public static void expectCopy(TableReplicator replicator) {
    replicator.interims().expectCopy();
  }

  /** Frees the journals that no table will read again. */
  public void afterBarrier() {
    mirrors.stream()
        .filter(TableReplicator::isFollowing)
        .forEach(replicator -> replicator.interims().forget());
    children()
        .forEach(
            (child, replicator) -> {
              if (child.hasJournal()
                  && below(replicator).stream().noneMatch(CascadeCoordinator::isLagging)) {
                child.clearJournal();
              }
            });
  }

  private void repairIfInDoubt(ChildTable child, TableReplicator replicator) {
    if (heardLate.remove(replicator.name())) {
      child.requireResync("it got a foreign key while it was behind the log");
    }
    String reason = child.resyncReason().orElse(null);
    if (reason != null && replicator.phase() == Phase.COPYING) {
      replicator.interims().overtaken();
      replicator.events().fail(new ScanException(reason, true));
    } else if (reason != null) {
      replicator.events().fail(new CopyNeededException(reason));
    }
  }

  /** Nobody waits for a table that has failed so often that it counts as suspended. */
  private boolean isAwaited(String id) {
    return mirrors.stream()
        .anyMatch(
            replicator ->
                replicator.events().sourceId().equals(id)
                    && isLagging(replicator)
                    && !replicator.isStalled());
  }

  private List<TableReplicator> below(TableReplicator replicator) {
    return descendants.getOrDefault(replicator.events().sourceId(), List.of()).stream()
        .filter(other -> !other.equals(replicator))
        .toList();
  }

  private Map<ChildTable, TableReplicator> children() {
    Map<ChildTable, TableReplicator> children = new LinkedHashMap<>();
    mirrors.forEach(
        replicator -> replicator.events().child().ifPresent(one -> children.put(one, replicator)));
    return children;
  }

  /** Whether it has yet to apply some of the events that it has been given. */
  private static boolean isLagging(TableReplicator replicator) {
    return (replicator.phase() == Phase.COPYING || replicator.phase() == Phase.STREAMING)
        && replicator.events().currentApplier() == null;
  }

  private static boolean awaitsRestart(TableReplicator replicator) {
    return replicator.phase() == Phase.STREAMING
        && replicator.events().hasLostEvents()
        && !replicator.isStalled();
  }
}
