package io.icewake.cascade;

import static java.util.Objects.requireNonNull;

import io.icewake.cascade.CascadeStep.Action;
import io.icewake.cascade.CascadeStep.Logged;
import io.icewake.cascade.CascadeStep.Seen;
import io.icewake.cascade.ChildRows.Parent;
import io.icewake.cascade.ChildRows.Version;
import io.icewake.source.ForeignKeyDecoder.ParentChange;
import io.icewake.writer.RowSearch;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Works out what some steps do to a table, or to tables whose keys form a cycle.
 *
 * <p>It plays the steps in order on the rows that it has in memory, and notes each parent whose
 * rows it should have had. It loads those and plays again, until none is missing. One search is
 * enough unless the actions trigger others within these tables.
 */
final class CascadeReplay {
  private final List<ChildTable> tables;
  private final List<CascadeStep> steps;
  private final long memoryBytes;
  private final Map<ChildTable, ChildRows> rows = new LinkedHashMap<>();
  private final Map<ChildTable, MirroredRows> stored = new LinkedHashMap<>();
  private final IdentityHashMap<CascadeStep, Version> logged = new IdentityHashMap<>();
  private final IdentityHashMap<CascadeStep, Parent> parents = new IdentityHashMap<>();
  private final List<Runnable> outcome = new ArrayList<>();
  private final List<Action> unfinished = new ArrayList<>();
  private final Map<ChildTable, Set<Parent>> missing = new LinkedHashMap<>();

  CascadeReplay(List<ChildTable> tables, List<CascadeStep> steps, long memoryBytes) {
    this.tables = tables;
    this.steps = steps;
    this.memoryBytes = memoryBytes;
    tables.forEach(table -> rows.put(table, new ChildRows(table)));
  }

  /** Plays the steps. Returns false if the rows that they reach do not all fit in memory. */
  boolean play() {
    try {
      prepare();
      boolean fits = true;
      playOnce();
      while (fits && !missing.isEmpty()) {
        for (Map.Entry<ChildTable, Set<Parent>> wanted : missing.entrySet()) {
          fits &= load(wanted.getKey(), wanted.getValue());
        }
        playOnce();
      }
      return fits;
    } finally {
      stored.values().forEach(MirroredRows::close);
    }
  }

  /** Writes the changes to the tables. */
  void publish() {
    outcome.forEach(Runnable::run);
  }

  /** The actions that may reach further rows than were in memory. */
  List<CascadeStep> unfinished() {
    return List.copyOf(unfinished);
  }

  /** Compares all the steps' values at once, since a collation may need a query to the source. */
  private void prepare() {
    Map<ChildTable, List<Logged>> changes = new LinkedHashMap<>();
    List<Action> actions = new ArrayList<>();
    for (CascadeStep step : steps) {
      if (step instanceof Logged change && change.after() != null) {
        changes.computeIfAbsent(change.table(), none -> new ArrayList<>()).add(change);
      } else if (step instanceof Action action) {
        actions.add(action);
      }
    }
    changes.forEach(
        (table, own) -> {
          List<Version> versions =
              rowsOf(table).versions(own.stream().map(one -> requireNonNull(one.after())).toList());
          for (int i = 0; i < own.size(); i++) {
            logged.put(own.get(i), versions.get(i));
          }
        });
    findParents(actions);
  }

  private void findParents(List<Action> actions) {
    Map<BoundForeignKey, List<Action>> byReference = new LinkedHashMap<>();
    actions.forEach(
        one -> byReference.computeIfAbsent(one.reference(), none -> new ArrayList<>()).add(one));
    byReference.forEach(
        (reference, some) -> {
          List<@Nullable List<Object>> values =
              reference.parentsOf(some.stream().map(Action::from).toList());
          for (int i = 0; i < some.size(); i++) {
            parents.put(some.get(i), new Parent(reference, requireNonNull(values.get(i))));
          }
        });
  }

  private boolean load(ChildTable table, Set<Parent> wanted) {
    boolean first = stored.isEmpty();
    if (!stored.containsKey(table)) {
      boolean repeated =
          table.searchableReferences().stream()
              .anyMatch(key -> tables.stream().anyMatch(one -> one.isParentOf(key)));
      Optional<RowSearch> search = table.search(repeated);
      if (search.isEmpty()) {
        return true;
      }
      stored.put(table, new MirroredRows(search.get(), rowsOf(table)));
    }
    // An action that takes several rounds must not meet the same rows each time, as it would after
    // a change of case.
    Predicate<@Nullable Object[]> needed =
        first && steps.size() == 1 && steps.get(0) instanceof Action only
            ? row -> only.deletes() || !Arrays.equals(row, assigned(only, row))
            : row -> true;
    long room = memoryBytes - stored.values().stream().mapToLong(MirroredRows::bytes).sum();
    return requireNonNull(stored.get(table)).load(wanted, needed, room);
  }

  private void playOnce() {
    outcome.clear();
    unfinished.clear();
    missing.clear();
    rows.values().forEach(ChildRows::clear);
    stored.forEach((table, found) -> found.rows().forEach(rowsOf(table)::put));
    ActionConflicts conflicts = new ActionConflicts();
    for (CascadeStep step : steps) {
      if (step instanceof Logged change) {
        playLogged(change);
      } else if (step instanceof Seen seen) {
        outcome.add(() -> seen.table().markSeen(seen.serial()));
      } else {
        playActions((Action) step, conflicts);
      }
    }
  }

  private void playLogged(Logged step) {
    ChildRows inMemory = rowsOf(step.table());
    @Nullable Object[] before = step.before();
    if (before != null) {
      inMemory.remove(before);
    }
    Version after = logged.get(step);
    if (after != null) {
      inMemory.put(after);
    }
    outcome.add(() -> step.table().write(step.change(), step.timeMicros(), false));
  }

  /** Plays an action, and those that it triggers in these tables. */
  private void playActions(Action first, ActionConflicts conflicts) {
    Deque<Action> waiting = new ArrayDeque<>(List.of(first));
    for (boolean derived = false; !waiting.isEmpty(); derived = true) {
      Action action = waiting.remove();
      ChildTable table = action.reference().table();
      if (table.needsResync()) {
        continue;
      }
      Parent parent = requireNonNull(derived ? parents.remove(action) : parents.get(action));
      MirroredRows found = stored.get(table);
      if (found == null || !found.hasAll(parent)) {
        missing.computeIfAbsent(table, none -> new HashSet<>()).add(parent);
        unfinished.add(action);
      }
      List<Version> reached = rowsOf(table).referringTo(parent);
      if (conflicts.detect(action, !reached.isEmpty())) {
        outcome.add(
            () -> table.requireResync("two of its foreign keys acted on one column at once"));
      }
      List<Action> next = new ArrayList<>();
      change(action, reached, next);
      findParents(next);
      waiting.addAll(next);
    }
  }

  private void change(Action action, List<Version> reached, List<Action> next) {
    ChildTable table = action.reference().table();
    ChildRows inMemory = rowsOf(table);
    List<@Nullable Object[]> updated = new ArrayList<>();
    for (Version version : reached) {
      @Nullable Object[] before = version.row;
      @Nullable Object[] after = action.deletes() ? null : assigned(action, before);
      if (after != null && !action.reference().isAssignable()) {
        outcome.add(
            () -> table.requireResyncForKey(action.reference().key(), "what it makes of a row"));
        return;
      }
      if (!Arrays.equals(before, after)) {
        inMemory.remove(before);
        if (after != null) {
          updated.add(after);
        }
        outcome.add(() -> table.cascaded(action, before, after));
        trigger(action, Arrays.asList(before), after == null ? null : Arrays.asList(after), next);
      }
    }
    inMemory.versions(updated).forEach(inMemory::put);
  }

  private void trigger(Action cause, List<?> before, @Nullable List<?> after, List<Action> next) {
    ChildTable parent = cause.reference().table();
    for (ChildTable table : cause.origin().tables()) {
      for (BoundForeignKey reference : table.references()) {
        if (!cause.reference().key().triggers(reference.key())) {
          continue;
        }
        ParentChange change = reference.changeOf(parent.columns(), before, after);
        if (!reference.isSearchable() || (change != null && change.before() == null)) {
          outcome.add(() -> table.requireResyncForKey(reference.key(), "which rows it reaches"));
        } else if (change != null) {
          next.add(Action.of(reference, change, cause.origin()));
        }
      }
    }
  }

  private static @Nullable Object[] assigned(Action action, @Nullable Object[] row) {
    return action.reference().assign(row, action.from(), action.to());
  }

  private ChildRows rowsOf(ChildTable table) {
    return requireNonNull(rows.get(table));
  }

  /**
   * Detects that one event triggers two keys of a table that share a column, and their order would
   * matter: once one action has changed that column, the other no longer finds the row. Only the
   * source knows which went first.
   */
  private static final class ActionConflicts {
    private final Map<Use, Boolean> reachedRows = new HashMap<>();
    private long serial = -1;

    private record Use(BoundForeignKey reference, boolean deletes, boolean setsNull) {
      boolean dependsOnOrderWith(Use other) {
        return !reference.equals(other.reference)
            && reference.table().equals(other.reference.table())
            && (deletes != other.deletes || setsNull || other.setsNull)
            && !Collections.disjoint(reference.key().columns(), other.reference.key().columns());
      }
    }

    /** Takes the actions in their order. */
    boolean detect(Action action, boolean hasRows) {
      if (action.origin().serial() != serial) {
        serial = action.origin().serial();
        reachedRows.clear();
      }
      Use use =
          new Use(action.reference(), action.deletes(), !action.deletes() && action.to() == null);
      reachedRows.merge(use, hasRows, Boolean::logicalOr);
      return reachedRows.entrySet().stream()
          .anyMatch(
              other -> (hasRows || other.getValue()) && use.dependsOnOrderWith(other.getKey()));
    }
  }
}
