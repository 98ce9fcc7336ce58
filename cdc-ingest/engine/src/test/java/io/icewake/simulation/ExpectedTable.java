package io.icewake.simulation;

import io.icewake.simulation.TableHistory.Change;
import io.icewake.simulation.TableHistory.Kind;
import io.icewake.simulation.TableHistory.Step;
import io.icewake.testing.SampleRow;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What an Iceberg table must hold when it stands at one step of its source table.
 *
 * <p>For a mirror, that is the step's rows. The other modes also keep the past, and so depend on
 * where the table was copied.
 *
 * @param index of the step; negative before the first copy
 * @param definition behind the step's only after a truncate, whose event names no columns
 * @param kept a soft-delete table's deleted rows, or all of a history
 */
record ExpectedTable(TableHistory timeline, int index, Definition definition, List<Kept> kept) {
  static final String REPAIR = "copy, as ";
  private static final String COPY = "copy";

  /** A row, and what its mode adds. */
  record Kept(Map<Integer, String> row, String operation, long timeMicros) {}

  static ExpectedTable nothing(TableHistory timeline) {
    return new ExpectedTable(timeline, -1, null, List.of());
  }

  Step step() {
    return timeline.step(index);
  }

  /**
   * The states that a commit may reach from this one, the latest first.
   *
   * @param from this state's position
   * @param mayHaveGap whether a table that keeps its past may miss the changes before a copy
   */
  List<ExpectedTable> successors(long from, long to, boolean mayHaveGap) {
    List<ExpectedTable> found = new ArrayList<>();
    if (index >= 0) {
      follow(to, found);
    }
    for (long view : timeline.copies().subSet(Math.min(from, to), true, to, true)) {
      int copied = timeline.indexAt(view);
      if (mode() == TableMode.MIRROR || index < 0 || mayHaveGap) {
        copy(copied).follow(to, found);
      }
      if (mode() == TableMode.HISTORY && index >= 0) {
        ExpectedTable caughtUp = this;
        while (caughtUp.index < copied) {
          caughtUp = caughtUp.next();
        }
        caughtUp.copy(copied).follow(to, found);
      }
      if (mode() == TableMode.SOFT_DELETE && index >= 0 && definition.hasKey()) {
        copyAfterLog(copied).follow(to, found);
      } else if (mode() == TableMode.SOFT_DELETE && index >= 0) {
        asFarAsTheLogLeads(copied).forEach(state -> state.copy(copied).follow(to, found));
      }
    }
    found.sort(
        Comparator.comparingInt(ExpectedTable::index)
            .thenComparingInt(state -> state.definition.version())
            .reversed());
    return found;
  }

  /** A mirror that has all that the source has done. */
  ExpectedTable atEnd() {
    return copy(timeline.indexAt(Long.MAX_VALUE));
  }

  /** Names and types. */
  List<String> columns() {
    List<String> columns = new ArrayList<>();
    definition.columns().forEach(one -> columns.add(one.name() + " " + one.type()));
    columns.addAll(
        switch (mode()) {
          case MIRROR -> List.of();
          case SOFT_DELETE -> List.of("_deleted boolean");
          case HISTORY -> List.of("_op string", "_source_time timestamptz", "_sequence long");
        });
    return columns;
  }

  /** In the form of {@link SnapshotReader.Contents#lines}. */
  List<String> lines() {

    List<String> lines = new ArrayList<>();
    if (mode() == TableMode.HISTORY) {
      for (Kept event : kept) {
        String row = Arrays.toString(definition.tuple(event.row));
        lines.add(eventLine(event.operation, row, event.timeMicros));
      }
      return sortCopies(lines);
    }
    String live = mode() == TableMode.SOFT_DELETE ? " false" : "";
    step().rows().forEach(row -> lines.add(Arrays.toString(definition.tuple(row)) + live));
    kept.forEach(gone -> lines.add(Arrays.toString(definition.tuple(gone.row)) + " true"));
    return lines;
  }

  /** The time of a copy, and of the differences that it finds, is the daemon's own, and even. */
  static String eventLine(String operation, String row, long timeMicros) {
    if (timeMicros % 2 != 0) {
      return operation + " " + row + " at " + timeMicros;
    }
    return (operation.equals(COPY) ? "" : REPAIR) + operation + " " + row;
  }

  /** Within a history, a copy's rows come in any order. */
  static List<String> sortCopies(List<String> events) {
    for (int from = 0, to = 0; from < events.size(); from = ++to) {
      while (to < events.size() && events.get(to).startsWith(COPY)) {
        to++;
      }
      events.subList(from, to).sort(null);
    }
    return events;
  }

  private TableMode mode() {
    return timeline.plan().mode();
  }

  /** Adds the states that the log alone leads to, and that are true at the position. */
  private void follow(long position, List<ExpectedTable> found) {
    int last = timeline.indexAt(position);
    for (ExpectedTable state = this; state.index <= last; state = state.next()) {
      if (timeline.isQuiet(state.index, position)) {
        state.addWithLaterColumns(found);
      }
      int ahead = state.index + 1;
      while (ahead < last && timeline.step(ahead).kind().hasNoEvent()) {
        ahead++;
      }
      if (ahead > state.index + 1 && timeline.step(ahead).kind() == Kind.TRUNCATE) {
        state.truncate(ahead).follow(position, found);
      }
      if (state.index == last || state.needsCopy(timeline.step(state.index + 1))) {
        return;
      }
    }
  }

  private void addWithLaterColumns(List<ExpectedTable> found) {
    for (int version = definition.version(); version <= step().definition().version(); version++) {
      Definition later = timeline.definition(new SampleRow.Version(version));
      if (canFollow(later)) {
        found.add(new ExpectedTable(timeline, index, later, kept));
      }
    }
  }

  private boolean canFollow(Definition later) {
    return mode() == TableMode.HISTORY || later.silentChanges() == definition.silentChanges();
  }

  private ExpectedTable truncate(int at) {
    List<Kept> next = new ArrayList<>(kept);
    if (mode() == TableMode.HISTORY) {
      next.add(new Kept(Map.of(), "truncate", timeline.step(at).timeMicros()));
    } else if (mode() == TableMode.SOFT_DELETE) {
      step().rows().forEach(row -> next.add(new Kept(row, "", 0)));
    }
    return new ExpectedTable(timeline, at, definition, next);
  }

  private boolean needsCopy(Step step) {
    return step.kind() != Kind.TRUNCATE && !canFollow(step.definition());
  }

  private ExpectedTable next() {
    Step step = timeline.step(index + 1);
    if (step.kind() == Kind.TRUNCATE) {
      return truncate(index + 1);
    }
    List<Kept> next = new ArrayList<>(kept);
    if (mode() == TableMode.HISTORY) {
      step.changes().forEach(change -> append(step, change, next));
    } else if (mode() == TableMode.SOFT_DELETE) {
      step.changes().forEach(change -> mark(step.definition(), change, next));
    }
    return new ExpectedTable(timeline, index + 1, step.definition(), next);
  }

  private static void append(Step step, Change change, List<Kept> history) {
    if (removes(step.definition(), change)) {
      history.add(
          new Kept(step.definition().identity(change.before()), "delete", step.timeMicros()));
    }
    if (change.after() != null) {
      String operation =
          change.before() == null || removes(step.definition(), change) ? "insert" : "update";
      history.add(new Kept(change.after(), operation, step.timeMicros()));
    }
  }

  private static void mark(Definition definition, Change change, List<Kept> deleted) {
    if (removes(definition, change)) {
      deleted.add(new Kept(change.before(), "", 0));
    }
    if (change.after() != null && definition.hasKey()) {
      Map<Integer, String> key = definition.identity(change.after());
      deleted.removeIf(gone -> definition.identity(gone.row).equals(key));
    }
  }

  private static boolean removes(Definition definition, Change change) {
    if (change.before() == null || change.after() == null) {
      return change.after() == null;
    }
    return definition.hasKey()
        && !definition.identity(change.before()).equals(definition.identity(change.after()));
  }

  /** A soft-delete table takes the log up to a new copy, across changes that the log lacks. */
  private ExpectedTable copyAfterLog(int at) {
    Map<Map<Integer, String>, Map<Integer, String>> live = new HashMap<>();
    step().rows().forEach(row -> live.put(definition.identity(row), row));
    List<Kept> deleted = new ArrayList<>(kept);
    for (int next = index + 1; next <= at; next++) {
      if (timeline.step(next).kind() == Kind.TRUNCATE) {
        live.values().forEach(row -> deleted.add(new Kept(row, "", 0)));
        live.clear();
      }
      for (Change change : timeline.step(next).changes()) {
        Map<Integer, String> before =
            change.before() == null ? null : live.remove(definition.identity(change.before()));
        mark(definition, new Change(before, change.after()), deleted);
        if (change.after() != null) {
          live.put(definition.identity(change.after()), change.after());
        }
      }
    }
    return copy(at, live.values(), deleted);
  }

  /** With no key it stops at such a change, unless a truncate comes before it has noticed. */
  private List<ExpectedTable> asFarAsTheLogLeads(int at) {
    ExpectedTable state = this;
    while (state.index < at && !state.needsCopy(timeline.step(state.index + 1))) {
      state = state.next();
    }
    List<ExpectedTable> states = new ArrayList<>(List.of(state));
    int ahead = state.index + 1;
    while (ahead < at && timeline.step(ahead).kind().hasNoEvent()) {
      ahead++;
    }
    if (ahead <= at && timeline.step(ahead).kind() == Kind.TRUNCATE) {
      states.addAll(state.truncate(ahead).asFarAsTheLogLeads(at));
    }
    return states;
  }

  private ExpectedTable copy(int at) {
    return copy(at, index < 0 ? List.of() : step().rows(), kept);
  }

  private ExpectedTable copy(int at, Collection<Map<Integer, String>> live, List<Kept> past) {
    Step step = timeline.step(at);
    Definition definition = step.definition();
    List<Kept> next = new ArrayList<>(past);
    if (mode() == TableMode.HISTORY && index >= 0 && definition.hasKey()) {
      next.addAll(differences(past, step));
    } else if (mode() == TableMode.HISTORY) {
      step.rows().forEach(row -> next.add(new Kept(row, COPY, 0)));
      if (index >= 0 && step.rows().isEmpty()) {
        next.add(new Kept(Map.of(), "truncate", 0));
      }
    } else if (mode() == TableMode.SOFT_DELETE && index >= 0) {
      Map<Map<Integer, String>, Integer> present = new HashMap<>();
      step.rows().forEach(row -> present.merge(definition.identity(row), 1, Integer::sum));
      if (definition.hasKey()) {
        next.removeIf(gone -> present.containsKey(definition.identity(gone.row)));
      }
      for (Map<Integer, String> row : live) {
        if (present.merge(definition.identity(row), -1, Integer::sum) < 0) {
          next.add(new Kept(row, "", 0));
        }
      }
    }
    return new ExpectedTable(timeline, at, definition, next);
  }

  /** What takes the rows that a history ends in to those of a step. */
  private static List<Kept> differences(List<Kept> history, Step step) {
    Definition definition = step.definition();
    Map<Map<Integer, String>, Map<Integer, String>> present = new HashMap<>();
    for (Kept event : history) {
      switch (event.operation) {
        case "truncate" -> present.clear();
        case "delete" -> present.remove(definition.identity(event.row));
        default -> present.put(definition.identity(event.row), event.row);
      }
    }
    List<Kept> events = new ArrayList<>();
    for (Map<Integer, String> row : step.rows()) {
      Map<Integer, String> old = present.remove(definition.identity(row));
      if (old == null || !Arrays.equals(definition.tuple(old), definition.tuple(row))) {
        events.add(new Kept(row, old == null ? "insert" : "update", 0));
      }
    }
    present.keySet().forEach(key -> events.add(new Kept(key, "delete", 0)));
    return events;
  }
}
