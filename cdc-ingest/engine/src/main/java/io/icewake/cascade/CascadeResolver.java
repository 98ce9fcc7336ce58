package io.icewake.cascade;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder.ParentChange;
import io.icewake.source.LogEvent;
import io.icewake.writer.RowChange;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Turns the events that one table holds into steps, or those of tables whose keys form a cycle.
 * Their ancestors must have been resolved as far as possible.
 */
final class CascadeResolver {
  private final List<ChildTable> group;
  private final Map<String, ChildTable> tables;
  private final Predicate<String> awaited;
  private final StepBatch batch;

  /**
   * Resolves nothing until {@link #run}.
   *
   * @param tables by id, all that currently apply their events
   * @param awaited tells, by id, whether any other table will still receive the events
   */
  CascadeResolver(
      List<ChildTable> group, Map<String, ChildTable> tables, Predicate<String> awaited) {
    this.group = group;
    this.tables = tables;
    this.awaited = awaited;
    batch = new StepBatch(group, group.get(0).memoryBytes());
  }

  /** Goes on until the tables hold nothing, or must wait. */
  void run() {
    group.forEach(table -> table.resolvingIn(batch));
    try {
      while (takeNextCause()) {
        // Each round takes the events through the next one that triggers a key.
      }
      batch.flush();
      // What one table of a cycle has missed may have triggered the others' keys.
      group.stream()
          .flatMap(table -> table.resyncReason().stream())
          .findFirst()
          .ifPresent(reason -> group.forEach(table -> table.requireResync(reason)));
    } finally {
      group.forEach(table -> table.resolvingIn(null));
    }
  }

  private boolean takeNextCause() {
    List<Cause> first = new ArrayList<>();
    for (ChildTable table : group) {
      Cause cause = takeUpToCause(table);
      if (cause != null && !first.isEmpty() && cause.serial < first.get(0).serial) {
        first.clear();
      }
      if (cause != null && (first.isEmpty() || cause.serial == first.get(0).serial)) {
        first.add(cause);
      }
    }
    if (first.isEmpty() || first.stream().anyMatch(this::mustWait)) {
      return false;
    }
    for (Cause cause : first) {
      cause.table.skip();
      batch.add(new CascadeStep.Seen(cause.table, cause.serial));
    }
    CascadeStep.Origin origin =
        new CascadeStep.Origin(
            first.get(0).serial,
            first.get(0).timeMicros,
            first.stream().map(Cause::table).toList());
    first.forEach(cause -> addActions(cause, origin));
    return true;
  }

  private @Nullable Cause takeUpToCause(ChildTable table) {
    for (LogEvent.TableEvent event = table.peek(); event != null; event = table.peek()) {
      if (event instanceof LogEvent.ParentEvent parent
          && parent.event() instanceof DataChangeEvent row) {
        List<ParentChange> changes =
            table.needsResync() ? List.of() : table.decoder().parentChanges(row);
        if (!changes.isEmpty()) {
          return new Cause(
              table, parent.serial(), row.timeMicros(), changes, indirectKeys(table, changes));
        }
      } else if (!table.ignores(event)) {
        take(table, event);
      }
      // Only now: an event that needs a new copy is taken again before that copy's snapshot.
      table.skip();
    }
    return null;
  }

  private void take(ChildTable table, LogEvent.TableEvent event) {
    if (event instanceof DataChangeEvent row) {
      Optional<RowChange> change;
      try {
        change = table.target().decode(row);
      } catch (RuntimeException e) {
        // A table that keeps old rows keeps its writer too, and must lose no earlier step.
        batch.flush();
        throw e;
      }
      change.ifPresent(one -> batch.add(new CascadeStep.Logged(table, one, row.timeMicros())));
      return;
    }
    batch.flush();
    table.target().applyNow(event);
  }

  /** The table's own keys that an event may trigger through another key's action. */
  private static Set<ForeignKey> indirectKeys(ChildTable table, List<ParentChange> changes) {
    record Firing(ForeignKey key, boolean parentDeleted) {}
    Deque<Firing> waiting = new ArrayDeque<>();
    changes.forEach(change -> waiting.add(new Firing(change.key(), change.deleted())));
    Set<Firing> seen = new HashSet<>();
    Set<ForeignKey> own = new LinkedHashSet<>();
    while (!waiting.isEmpty()) {
      Firing firing = waiting.remove();
      for (ForeignKey next : table.decoder().keys()) {
        Firing led = new Firing(next, firing.key.deletes(firing.parentDeleted));
        if (firing.key.triggers(firing.parentDeleted, next) && seen.add(led)) {
          waiting.add(led);
          if (next.child().equals(table.id())) {
            own.add(next);
          }
        }
      }
    }
    return own;
  }

  private boolean mustWait(Cause cause) {
    for (ForeignKey key : cause.indirect) {
      ChildTable middle = tables.get(key.parent());
      if (middle == null
          ? awaited.test(key.parent())
          : !group.contains(middle) && isBehind(middle, cause.serial)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isBehind(ChildTable table, long serial) {
    LogEvent.TableEvent next = table.peek();
    return next != null && !(next instanceof LogEvent.ParentEvent event && event.serial() > serial);
  }

  private void addActions(Cause cause, CascadeStep.Origin origin) {
    ChildTable table = cause.table;
    for (BoundForeignKey reference : table.references()) {
      ForeignKey key = reference.key();
      cause.changes.stream()
          .filter(change -> change.key().equals(key))
          .forEach(change -> addAction(origin, reference, change));
      // Within the group, the replay triggers one key after another by itself.
      if (cause.indirect.contains(key)
          && origin.tables().stream().noneMatch(other -> other.isParentOf(reference))) {
        addIndirectActions(origin, reference);
      }
    }
  }

  private void addIndirectActions(CascadeStep.Origin origin, BoundForeignKey reference) {
    ForeignKey key = reference.key();
    ChildTable middle = tables.get(key.parent());
    CascadeJournal.Listener listener =
        (columns, before, after) -> {
          ParentChange change = reference.changeOf(columns, before, after);
          if (change != null) {
            addAction(origin, reference, change);
          }
        };
    reference.table().reliedOn().add(key.parent());
    if (middle == null
        || middle.target().hasGap()
        || !middle.journal().read(reference, origin.serial(), listener)) {
      batch.flush();
      reference
          .table()
          .requireResync(
              "a cascade may have reached it by way of %s, whose mirror cannot tell which rows it changed"
                  .formatted(key.parent().replace('\0', '.')));
    }
  }

  private void addAction(
      CascadeStep.Origin origin, BoundForeignKey reference, ParentChange change) {
    if (change.before() != null && reference.isSearchable()) {
      batch.add(CascadeStep.Action.of(reference, change, origin));
    } else {
      batch.flush();
      reference.table().requireResyncForKey(reference.key(), "which rows it reaches");
    }
  }

  /** An ancestor's event, and what it means to one table. */
  private record Cause(
      ChildTable table,
      long serial,
      long timeMicros,
      List<ParentChange> changes,
      Set<ForeignKey> indirect) {}
}
