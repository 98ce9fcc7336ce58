package io.icewake.writer.table;

import io.icewake.writer.Column;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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

  Model(List<Column> columns) {
    this.columns = new ArrayList<>(columns);
  }

  Model copy() {
    Model copy = new Model(columns);
    copy.live.putAll(live);
    copy.gone.putAll(gone);
    copy.events.addAll(events);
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
