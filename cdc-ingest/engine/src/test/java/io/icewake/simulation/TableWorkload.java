package io.icewake.simulation;

import io.icewake.simulation.TableHistory.Change;
import io.icewake.simulation.TableHistory.Kind;
import io.icewake.source.LogEvent;
import io.icewake.source.PartitionChange;
import io.icewake.source.SourceTable;
import io.icewake.testing.SampleRow;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Changes one source table, a statement at a time, in the model and in the log. */
final class TableWorkload {
  static final int ID = 1;
  static final int REGION = 2;
  private static final int BODY = 3;
  private static final int AMOUNT = 4;
  private static final List<String> REGIONS = List.of("north", "south");

  private final SimulatedDatabase database;
  private final TableHistory timeline;
  private final Scenario.Table plan;
  private final SeededRandom random;
  private final Trace trace;
  private final List<Map<Integer, String>> rows = new ArrayList<>();
  private final Set<Map<Integer, String>> keys = new HashSet<>();
  private Definition definition;
  private int lastColumn = AMOUNT;
  private int lastValue;

  TableWorkload(SimulatedDatabase database, Scenario.Table plan, SeededRandom random, Trace trace) {
    this.database = database;
    this.timeline = new TableHistory(plan);
    this.plan = plan;
    this.random = random;
    this.trace = trace;
    create();
    database.add(timeline);
  }

  Scenario.Table plan() {
    return plan;
  }

  void changeRows(int count) {
    List<Change> changes = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Change change = rows.isEmpty() || random.chance(0.35) ? insert() : updateOrDelete();
      if (change != null) {
        changes.add(change);
        database.log(event(change));
      }
    }
    if (!changes.isEmpty()) {
      record(Kind.ROWS, changes);
    }
  }

  void truncate() {
    trace.note(CoverageGoal.TRUNCATE, plan.name());

    rows.clear();
    keys.clear();
    database.log(new LogEvent.Truncate(definition.table().id(), database.timeMicros()));
    record(Kind.TRUNCATE, List.of());
  }

  /** Inserts, changes or deletes a row of a mirror with a key, and logs nothing. */
  void writeUnlogged() {
    Change change =
        plan.mode() != TableMode.MIRROR || !definition.hasKey()
            ? null
            : rows.isEmpty() || random.chance(0.35) ? insert() : updateOrDelete();
    if (change != null) {
      trace.note(CoverageGoal.UNLOGGED_WRITE, plan.name() + " " + change);
      Stream.of(change.before(), change.after())
          .filter(Objects::nonNull)
          .forEach(row -> timeline.planted().add(row.get(ID)));
      record(Kind.UNLOGGED, List.of());
    }
  }

  /** Drops or attaches the partition of a mirror's first region. */
  void changePartition() {
    if (plan.mode() != TableMode.MIRROR) {
      return;
    }
    boolean dropped = random.chance(0.5);
    rows.removeIf(row -> REGIONS.get(0).equals(row.get(REGION)));
    keys.clear();
    rows.forEach(row -> keys.add(definition.identity(row)));
    for (int left = dropped ? 0 : random.between(0, 6); left > 0; left--) {
      Map<Integer, String> row = with(vary(Map.of(), 1, 1), REGION, REGIONS.get(0));
      if (!definition.hasKey() || keys.add(definition.identity(row))) {
        rows.add(row);
      }
    }
    trace.note(CoverageGoal.PARTITION_CHANGE, plan.name() + " " + dropped);
    define(definition.table().id(), definition.columns(), true);
    Slice slice = new Slice.Values(List.of(REGION), Set.of(List.of(REGIONS.get(0))));
    PartitionChange.Remaining remaining =
        dropped ? PartitionChange.Remaining.LOGGED : PartitionChange.Remaining.UNKNOWN;
    explain(new PartitionChange(slice, dropped, remaining, "a partition changed"), Map.of());
    record(Kind.SILENT, List.of());
  }

  /** Adds, drops, renames or widens a column. */
  void alter() {
    List<Column> columns = new ArrayList<>(definition.columns());
    if (plan.mode() == TableMode.MIRROR && random.chance(0.3)) {
      columns.add(newColumn());
      rows.replaceAll(row -> with(row, lastColumn, "7"));
      trace.note(CoverageGoal.DEFAULT_FILLED, plan.name() + " " + columns);
      define(definition.table().id(), columns, false);
      explain(null, Map.of(lastColumn, 7));
      record(Kind.LOGGED_DDL, List.of());
      return;
    }
    int index = random.between(0, columns.size() - 1);
    Column column = columns.get(index);
    if (column.type().equals(Types.IntegerType.get()) && random.chance(0.7)) {
      columns.set(index, new Column(column.id(), column.name(), Types.LongType.get()));
    } else if (column.id() >= AMOUNT && random.chance(0.5)) {
      columns.remove(index);
    } else if (column.id() >= BODY) {
      columns.set(index, new Column(column.id(), column.name() + "x", column.type()));
    } else {
      columns.add(newColumn());
    }
    trace.note(CoverageGoal.LOGGED_SCHEMA_CHANGE, plan.name() + " " + columns);
    define(definition.table().id(), columns, false);
    record(Kind.LOGGED_DDL, List.of());
  }

  /** Fills a new column, removes some rows, changes a type or replaces the table. */
  void changeSilently() {
    List<Column> columns = new ArrayList<>(definition.columns());
    Column last = columns.get(columns.size() - 1);
    int choice = random.between(0, plan.mode() == TableMode.MIRROR ? 3 : 1);
    if (choice == 3) {
      trace.note(CoverageGoal.REPLACED_TABLE, plan.name());
      create();
      return;
    }
    if (choice == 0) {
      columns.add(newColumn());
      rows.replaceAll(row -> with(row, lastColumn, "7"));
    } else if (choice == 1) {
      rows.removeIf(row -> REGIONS.get(0).equals(row.get(REGION)));
      keys.clear();
      rows.forEach(row -> keys.add(definition.identity(row)));
    } else {
      columns.set(columns.size() - 1, new Column(last.id(), last.name(), Types.StringType.get()));
      rows.replaceAll(row -> with(row, last.id(), "was " + row.get(last.id())));
    }
    trace.note(CoverageGoal.SILENT_CHANGE, plan.name() + " " + choice + " " + columns);
    define(definition.table().id(), columns, true);
    record(Kind.SILENT, List.of());
  }

  private void create() {
    Type idType =
        switch (plan.key()) {
          case TEXT -> Types.StringType.get();
          case FLOATING -> Types.DoubleType.get();
          default -> Types.IntegerType.get();
        };
    define(
        plan.name() + "@" + database.nextPosition(),
        List.of(
            new Column(ID, "id", idType),
            new Column(REGION, "region", Types.StringType.get()),
            new Column(BODY, "body", Types.StringType.get()),
            new Column(AMOUNT, "amount", Types.IntegerType.get())),
        true);
    rows.clear();
    keys.clear();
    while (rows.size() < plan.rows()) {
      insert();
    }
    if (plan.key() == Scenario.Key.INTEGER) {
      // Keys in order are indexed in another way.
      rows.sort(Comparator.comparing(row -> Integer.valueOf(row.get(ID))));
    }
    record(Kind.CREATE, List.of());
  }

  private void define(String id, List<Column> columns, boolean silent) {
    int version = definition == null ? 0 : definition.version() + 1;
    int silentChanges = definition == null ? 0 : definition.silentChanges() + (silent ? 1 : 0);
    List<Integer> key =
        switch (plan.key()) {
          case NONE -> List.of();
          case COMPOSITE -> List.of(0, 1);
          default -> List.of(0);
        };
    SourceTable table =
        new SourceTable(
            timeline.name(), id, new TableShape(columns, key), new SampleRow.Version(version));
    definition = new Definition(table, version, silentChanges, null, Map.of());
  }

  private void explain(PartitionChange change, Map<Integer, Object> initialDefaults) {
    definition =
        new Definition(
            definition.table(),
            definition.version(),
            definition.silentChanges(),
            change,
            initialDefaults);
  }

  private Column newColumn() {
    lastColumn++;
    return new Column(lastColumn, "c" + lastColumn, Types.IntegerType.get());
  }

  private void record(Kind kind, List<Change> changes) {
    timeline.add(
        new TableHistory.Step(
            database.nextPosition(),
            database.timeMicros(),
            kind,
            definition,
            changes,
            List.copyOf(rows)));
  }

  /** Null if the key is taken. */
  private Change insert() {
    boolean twin = !definition.hasKey() && !rows.isEmpty() && random.chance(0.4);
    Map<Integer, String> row = twin ? random.pick(rows) : vary(Map.of(), 1, 1);
    if (definition.hasKey() && !keys.add(definition.identity(row))) {
      return null;
    }
    rows.add(row);
    return new Change(null, row);
  }

  /** Null if the new key is taken. */
  private Change updateOrDelete() {
    int last = rows.size() - 1;
    int index = random.between(0, random.chance(0.3) ? Math.min(1, last) : last);
    Map<Integer, String> before = rows.get(index);
    if (random.chance(0.35)) {
      rows.remove(index);
      keys.remove(definition.identity(before));
      return new Change(before, null);
    }
    Map<Integer, String> after = vary(before, 0.15, 0.4);
    if (definition.hasKey() && !sameKey(before, after)) {
      if (!keys.add(definition.identity(after))) {
        return null;
      }
      keys.remove(definition.identity(before));
      trace.count(CoverageGoal.KEY_CHANGE);
    }
    rows.set(index, after);
    return new Change(before, after);
  }

  private Map<Integer, String> vary(Map<Integer, String> old, double ofKey, double ofOthers) {
    Map<Integer, String> row = new HashMap<>(old);
    for (Column column : definition.columns()) {
      if (random.chance(column.id() <= REGION ? ofKey : ofOthers)) {
        row.compute(column.id(), (id, before) -> value(id));
      }
    }
    return row;
  }

  private String value(int column) {
    if (column == ID) {
      // Few enough that keys come back after their deletion.
      int id = random.between(1, plan.rows() * 3 / 2 + 8);
      return plan.key() == Scenario.Key.FLOATING ? id + ".5" : "" + id;
    }
    if (column == REGION) {
      return random.pick(REGIONS);
    }
    return random.chance(0.1) ? null : "" + ++lastValue;
  }

  /** As PostgreSQL logs it: the old key only if it changes, and no large value that does not. */
  private SampleRow event(Change change) {
    Map<Integer, String> before = change.before();
    Map<Integer, String> after = change.after();
    Object[] oldTuple = before == null ? null : definition.tuple(definition.identity(before));
    Object[] newTuple = after == null ? null : definition.tuple(after);
    if (before != null && after != null) {
      if (definition.hasKey() && sameKey(before, after)) {
        oldTuple = null;
      }
      // A row moves to another partition whole, and the mirror may lack one that was planted.
      boolean whole =
          timeline.planted().contains(before.get(ID))
              || (plan.mode() == TableMode.MIRROR && !before.get(REGION).equals(after.get(REGION)));
      if (!whole
          && before.containsKey(BODY)
          && before.get(BODY).equals(after.get(BODY))
          && random.chance(0.5)) {
        newTuple[BODY - 1] = Unchanged.VALUE;
        trace.count(CoverageGoal.UNTOUCHED_VALUE);
      }
    }
    return new SampleRow(
        definition.table().id(),
        database.timeMicros(),
        definition.schema(),
        before == null,
        oldTuple,
        newTuple);
  }

  private boolean sameKey(Map<Integer, String> one, Map<Integer, String> other) {
    return definition.identity(one).equals(definition.identity(other));
  }

  private static Map<Integer, String> with(Map<Integer, String> row, int column, String value) {
    Map<Integer, String> changed = new HashMap<>(row);
    changed.put(column, value);
    return changed;
  }
}
