package io.icewake.pipeline;

import io.icewake.apply.Inbox;
import io.icewake.replication.CascadeRouter;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.ReplicatorStatus;
import io.icewake.rows.TableRules;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.RenamedTable;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableRenames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Hands each event of the log to the inboxes of the tables that it concerns. */
final class TableRouter {
  private final Map<TableName, ReplicatorHandle> tables = new LinkedHashMap<>();

  /**
   * By the log's id. A table's own applier decides when it goes over to another id, so the table
   * listens to both until then, and drops the events that are not for it.
   */
  private final Map<String, List<ReplicatorHandle>> routes = new HashMap<>();

  private final CascadeRouter cascades = new CascadeRouter(tables, this::routesOf);
  private final List<ReplicatorHandle> inTransaction = new ArrayList<>();

  /** Tables that are ahead of the log, by their last commit. */
  private final TreeMap<LogPosition, List<ReplicatorHandle>> ahead = new TreeMap<>();

  private final Set<ReplicatorHandle> active = new LinkedHashSet<>();
  private int recoveriesAtRest;
  private final PipelineSession session;
  private final TransactionGroups groups;
  private final Map<TableName, RenamedTable> renamed = new LinkedHashMap<>();

  TableRouter(PipelineSession session, TransactionGroups groups, PipelineState state) {
    TableRenames.all(state).forEach(table -> renamed.put(table.source(), table));
    this.session = session;
    this.groups = groups;
  }

  Collection<ReplicatorHandle> all() {
    return tables.values();
  }

  /** The tables that have events, tasks, changes, a copy or a failure. A step costs only these. */
  Collection<ReplicatorHandle> active() {
    return active;
  }

  /** Whether an {@link #active} table meets a condition. */
  boolean any(Predicate<ReplicatorStatus> condition) {
    for (ReplicatorHandle table : active) {
      if (condition.test(table.status())) {
        return true;
      }
    }
    return false;
  }

  /** Drops from the active tables those that have settled. */
  void settle() {
    for (Iterator<ReplicatorHandle> each = active.iterator(); each.hasNext(); ) {
      ReplicatorHandle table = each.next();
      if (table.rests()) {
        recoveriesAtRest += table.status().recoveries();
        each.remove();
      }
    }
  }

  /** How often tables have come back after a failure. */
  int recoveries() {
    return recoveriesAtRest + active.stream().mapToInt(table -> table.status().recoveries()).sum();
  }

  /** Each table's status, read once so that all that follows from it agrees. */
  List<ReplicatorStatus> statuses() {
    return all().stream().map(ReplicatorHandle::status).toList();
  }

  /** The tables that pass a barrier together. */
  Collection<List<ReplicatorHandle>> cascadeGroups() {
    return cascades.groups();
  }

  /** The table of this name, which is added if there is none. It keeps its earlier names. */
  ReplicatorHandle table(TableName name, @Nullable TableCheckpoint stored) {
    return tables.computeIfAbsent(
        name,
        none -> {
          TableRules rules = new TableRules(session.settings(), name);
          RenamedTable known = renamed.get(name);
          TableCheckpoint entry = stored == null && known != null ? known.newEntry() : stored;
          ReplicatorHandle table =
              new ReplicatorHandle(session, rules, entry, cascades, this::wake);
          wake(table);
          return table;
        });
  }

  /** The renamed tables whose earlier names are in none of a checkpoint's entries. */
  List<RenamedTable> renamedWithoutEntry(List<TableCheckpoint> entries) {
    Map<TableName, RenamedTable> others = new LinkedHashMap<>(renamed);
    entries.forEach(entry -> others.remove(entry.source()));
    return List.copyOf(others.values());
  }

  /** Routes the events of an id to a table, ahead of a command that may make it the table's own. */
  void listen(ReplicatorHandle table, String id) {
    List<ReplicatorHandle> listeners = routes.computeIfAbsent(id, none -> new ArrayList<>());
    if (!listeners.contains(table)) {
      listeners.add(table);
    }
  }

  /** Tells a resumed table when the log reaches its last commit. */
  void announce(ReplicatorHandle table, LogPosition lastCommit) {
    ahead.computeIfAbsent(lastCommit, none -> new ArrayList<>()).add(table);
  }

  /** Drops the ids that tables have left, and the tables that are gone. */
  void prune() {
    all().removeIf(table -> table.inbox().isDrained() && !table.status().isListed());
    routes.forEach(
        (id, listeners) ->
            listeners.removeIf(
                table ->
                    !table.equals(tables.get(table.name()))
                        || (!table.hasPendingCommand() && !table.status().sourceId().equals(id))));
    routes.values().removeIf(List::isEmpty);
  }

  void route(LogEvent.TableEvent event) {
    if (event instanceof SchemaChangeEvent change) {
      Collection<ReplicatorHandle> own =
          change.tableId().equals(SchemaChangeEvent.EVERY_TABLE)
              ? all()
              : routesOf(change.tableId());
      own.forEach(table -> deliver(table, change));
      cascades.routeSchemaChange(change, own, this::deliver);
      return;
    }
    List<ReplicatorHandle> own = routesOf(event.tableId());
    for (int i = 0; i < own.size(); i++) {
      groups.changed(own.get(i).name());
      deliver(own.get(i), event);
    }
    if (event instanceof DataChangeEvent row && row.mayCascade()) {
      cascades.route(row, this::deliver).forEach(child -> groups.changed(child.name()));
    }
  }

  void endTransaction(LogEvent.Commit commit) {
    groups.endTransaction();
    while (!ahead.isEmpty() && !commit.position().isBefore(ahead.firstKey())) {
      List<ReplicatorHandle> reached = ahead.pollFirstEntry().getValue();
      inTransaction.removeAll(reached);
      inTransaction.addAll(reached);
    }
    for (int i = 0; i < inTransaction.size(); i++) {
      inTransaction.get(i).endTransaction(commit);
    }
    inTransaction.clear();
  }

  /** Hands over all events so far. The result completes when every table has done all its tasks. */
  CompletableFuture<?> drain() {
    active.forEach(ReplicatorHandle::flush);
    return Inbox.allDone(active.stream().map(ReplicatorHandle::inbox).toList());
  }

  private void wake(ReplicatorHandle table) {
    active.add(table);
    recoveriesAtRest -= table.status().recoveries();
  }

  private List<ReplicatorHandle> routesOf(String id) {
    return routes.getOrDefault(id, List.of());
  }

  private void deliver(ReplicatorHandle table, LogEvent.TableEvent event) {
    if (table.add(event)) {
      inTransaction.add(table);
    }
  }
}
