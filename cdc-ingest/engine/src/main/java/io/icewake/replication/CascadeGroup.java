package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.cascade.CascadeGraph;
import io.icewake.cascade.ChildTable;
import io.icewake.concurrent.Workers;
import io.icewake.source.LogPosition;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint.Phase;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * The tables that pass a barrier together, because foreign keys' actions go through one to another.
 * Most tables are a group by themselves. It lives for one task, which has all their inboxes.
 *
 * <p>A table reads its direct parent's values from the event that {@link CascadeRouter} gave it.
 * What the event does to a table in between, it reads from that table's journal, and it waits for
 * one that is behind. Where neither can tell, the table is copied again before it commits.
 *
 * <p>Tables are resolved from the top down, and commit from the bottom up. A journal does not
 * outlive the process, so this order spares a restart the copy that a table needs once it is behind
 * one that it relies on.
 */
public final class CascadeGroup {
  private static final int COMMIT_THREADS = 4;

  private final List<TableReplicator> tables;
  private final Workers workers;
  private final long serial;
  private final BooleanSupplier outdated;

  CascadeGroup(List<TableReplicator> tables, CascadeRouter router, Workers workers) {
    this.tables = tables;
    this.workers = workers;
    serial = router.serial();
    outdated = router.groupsOutdated();
  }

  public List<TableReplicator> tables() {
    return tables;
  }

  /**
   * Commits each table that has changes.
   *
   * @param asOf the barrier follows all that the source had committed by then
   * @return those tables
   */
  public List<TableName> passBarrier(LogPosition barrier, Instant asOf) {
    resolve();
    List<TableName> committed = new ArrayList<>();
    List<TableReplicator> idle = new ArrayList<>(tables);
    for (List<TableReplicator> wave : commitOrder()) {
      idle.removeAll(wave);
      List<Runnable> commits = new ArrayList<>();
      for (TableReplicator table : wave) {
        if (mayAdvance(table)) {
          commits.add(() -> table.commit(barrier, asOf));
          committed.add(table.name());
        }
      }
      workers.inParallel(commits, COMMIT_THREADS);
    }
    idle.stream().filter(this::mayAdvance).forEach(table -> table.passUnchanged(barrier, asOf));
    children()
        .forEach(
            (child, table) -> {
              if (child.hasJournal() && below(table).noneMatch(TableReplicator::isLagging)) {
                child.clearJournal();
              }
            });
    return committed;
  }

  /** Applies a schema change that is held behind a cascade, since it may name another ancestor. */
  void followSchemaChange() {
    if (children().keySet().stream().anyMatch(ChildTable::holdsSchemaChange)) {
      resolve();
    }
    trackAncestors();
  }

  /**
   * Gives the writers all that the tables hold, and copies again the tables that cannot take it.
   */
  void resolve() {
    Map<ChildTable, TableReplicator> children = children();
    children.forEach((child, table) -> table.events().addAncestors(child.ancestors()));
    keepJournals();
    new CascadeGraph(children.keySet())
        .resolve(
            this::isAwaited,
            (child, failure) -> requireNonNull(children.get(child)).handle(failure));
    trackAncestors();
    children().forEach(CascadeGroup::copyIfNeeded);
  }

  private void trackAncestors() {
    tables.forEach(table -> table.events().trackAncestors(serial));
    keepJournals();
  }

  private void keepJournals() {
    children().forEach((child, table) -> child.keepJournal(below(table).findAny().isPresent()));
  }

  /**
   * The tables that must commit, in waves of which each must end before the next begins. A table
   * with no changes is among them if it has relied on one that has some.
   */
  private Collection<List<TableReplicator>> commitOrder() {
    Map<ChildTable, TableReplicator> children = children();
    CascadeGraph order = new CascadeGraph(children.keySet());
    Map<Integer, List<TableReplicator>> waves = new TreeMap<>(Comparator.reverseOrder());
    for (TableReplicator table : tables) {
      List<TableReplicator> above =
          table
              .route()
              .child()
              .filter(child -> !child.isWaiting())
              .map(child -> order.reliedOnBy(child).stream().map(children::get).toList())
              .orElse(List.of(table));
      if (above.stream().anyMatch(one -> one.route().hasChanges())) {
        waves.computeIfAbsent(above.size(), none -> new ArrayList<>()).add(table);
      }
    }
    return waves.values();
  }

  /**
   * Whether a table may pass the barrier. If not, it waits: a table below it has just failed, and
   * will need its journal again once the pipeline has restarted to read the log anew.
   */
  private boolean mayAdvance(TableReplicator table) {
    ChildTable child = table.route().child().orElse(null);
    if (child != null && child.hasJournal() && below(table).anyMatch(CascadeGroup::awaitsRestart)) {
      child.setWaiting(true);
    }
    return child == null || !child.isWaiting();
  }

  /**
   * Nobody waits for a table that has failed so often that it counts as suspended. A table that the
   * group lacks may be in it at the next barrier.
   */
  private boolean isAwaited(String id) {
    List<TableReplicator> found =
        tables.stream().filter(table -> table.route().sourceId().equals(id)).toList();
    return found.isEmpty()
        ? outdated.getAsBoolean()
        : found.stream().anyMatch(table -> table.isLagging() && !table.isStalled());
  }

  private Stream<TableReplicator> below(TableReplicator table) {
    String id = table.route().sourceId();
    return tables.stream().filter(other -> !other.equals(table) && other.events().hasAncestor(id));
  }

  private Map<ChildTable, TableReplicator> children() {
    Map<ChildTable, TableReplicator> children = new LinkedHashMap<>();
    tables.forEach(table -> table.route().child().ifPresent(child -> children.put(child, table)));
    return children;
  }

  private static void copyIfNeeded(ChildTable child, TableReplicator table) {
    if (table.events().takeMissedEvents()) {
      child.requireResync("it got a foreign key while it was behind the log");
    }
    String reason = child.resyncReason().orElse(null);
    if (reason != null && table.phase() == Phase.COPYING) {
      table.interims().overtaken();
      table.handle(TableCopy.restart(reason));
      table.route().kept().clear();
    } else if (reason != null) {
      table.handle(new CopyNeededException(reason));
    }
  }

  private static boolean awaitsRestart(TableReplicator table) {
    return table.phase() == Phase.STREAMING && table.route().hasLostEvents() && !table.isStalled();
  }
}
