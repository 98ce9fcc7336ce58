package io.icewake.writer.table;

import io.icewake.writer.Column;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;

/** A source table as a plain map, and what each mode should make of its changes. */
final class Model {
  /** A row by column id. */
  record Values(Map<Integer, Object> byColumn) {
    Values with(int column, Object value) {
      Map<Integer, Object> changed = new HashMap<>(byColumn);
      changed.put(column, value);
      return new Values(changed);
    }
  }

  private record Marked(Values values, Object mark) {}

  final List<Column> columns;

  /** By a number from which the key is made; in a table with no key, by a mere serial number. */
  final TreeMap<Integer, Values> live = new TreeMap<>();

  private final Map<Integer, Values> gone = new HashMap<>();
  private final List<Marked> events = new ArrayList<>();

  /** The first and the end index of each run of events whose order is the writer's choice. */
  private final List<List<Integer>> unordered = new ArrayList<>();

  Model(List<Column> columns) {
    this.columns = new ArrayList<>(columns);
  }

  Model copy() {
    Model copy = new Model(columns);
    copy.live.putAll(live);
    copy.gone.putAll(gone);
    copy.events.addAll(events);
    copy.unordered.addAll(unordered);
    return copy;
  }

  void put(int key, Values row) {
    live.put(key, row);
    gone.remove(key);
  }

  void remove(int key) {
    gone.put(key, live.remove(key));
  }

  void record(String operation, Values row) {
    events.add(new Marked(row, operation));
  }

  /** Records events that may come in any order. */
  void recordUnordered(List<Map.Entry<String, Values>> run) {
    unordered.add(List.of(events.size(), events.size() + run.size()));
    run.forEach(event -> record(event.getKey(), event.getValue()));
  }

  /** A history's rows, with those of each such run in one fixed order. */
  List<List<Object>> normalised(Collection<List<Object>> rows) {
    List<List<Object>> all = new ArrayList<>(rows);
    for (List<Integer> run : unordered) {
      all.subList(run.get(0), run.get(1)).sort(Comparator.comparing(Object::toString));
    }
    return all;
  }

  /** Whether a history has an update since its last copy or truncate. */
  boolean hasUpdates() {
    boolean updated = false;
    for (Marked event : events) {
      updated =
          !Set.of("copy", "truncate").contains(event.mark())
              && (updated || "update".equals(event.mark()));
    }
    return updated;
  }

  void fill(int column, Object value, boolean keyed) {
    live.replaceAll((key, row) -> row.with(column, value));
    gone.replaceAll((key, row) -> row.with(column, value));
    Set<String> bare = keyed ? Set.of("truncate", "gap", "delete") : Set.of("truncate", "gap");
    events.replaceAll(
        event ->
            bare.contains(event.mark())
                ? event
                : new Marked(event.values().with(column, value), event.mark()));
  }

  /** In the columns' present types. */
  Object[] array(Values row) {
    return columns.stream()
        .map(
            column -> {
              Object value = row.byColumn().get(column.id());
              boolean wide = column.type().typeId() == Type.TypeID.LONG;
              return wide && value instanceof Integer narrow ? (Object) narrow.longValue() : value;
            })
        .toArray();
  }

  /** The source's columns, then {@code _deleted} or {@code _op}. A history is in order. */
  List<List<Object>> expected(TableMode mode) {
    Stream<Marked> rows =
        switch (mode) {
          case MIRROR -> live.values().stream().map(row -> new Marked(row, null));
          case SOFT_DELETE ->
              Stream.concat(
                  live.values().stream().map(row -> new Marked(row, false)),
                  gone.values().stream().map(row -> new Marked(row, true)));
          case HISTORY -> events.stream();
        };
    return rows.map(
            row ->
                Stream.concat(Arrays.stream(array(row.values())), Stream.ofNullable(row.mark()))
                    .toList())
        .toList();
  }
}
