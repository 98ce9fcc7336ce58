package io.icewake.writer.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.feed.Change;
import io.icewake.writer.feed.ChangeSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;

/** What a downstream job holds: counted rows, each with its values by field id. */
record Replica(Map<Map<Integer, Object>, Integer> rows) {
  static final Replica EMPTY = new Replica(Map.of());

  /** A snapshot as Iceberg's own reader gives it. */
  static Replica of(Table table, Snapshot snapshot) {
    Schema schema = table.schemas().get(snapshot.schemaId());
    InternalRecordWrapper internal = new InternalRecordWrapper(schema.asStruct());
    Map<Map<Integer, Object>, Integer> rows = new HashMap<>();
    for (Record record :
        TableFixture.all(
            IcebergGenerics.read(table)
                .useSnapshot(snapshot.snapshotId())
                .project(schema)
                .build())) {
      rows.merge(row(schema, at -> internal.wrap(record).get(at, Object.class)), 1, Integer::sum);
    }
    return new Replica(rows);
  }

  /** Without the fields that this schema lacks. */
  Replica in(Schema schema) {
    Map<Map<Integer, Object>, Integer> kept = new HashMap<>();
    rows.forEach((row, count) -> kept.merge(within(schema, row), count, Integer::sum));
    return new Replica(kept);
  }

  /** A history whose events that an earlier state has too lack the values that were filled in. */
  Replica unfilled(Replica earlier, Schema schema) {
    int sequence = schema.findField("_sequence").fieldId();
    Map<Object, Map<Integer, Object>> known = new HashMap<>();
    earlier.in(schema).rows.keySet().forEach(row -> known.put(row.get(sequence), row));
    Map<Map<Integer, Object>, Integer> events = new HashMap<>();
    rows.forEach(
        (row, count) -> {
          Map<Integer, Object> old = known.getOrDefault(row.get(sequence), row);
          events.put(row.entrySet().containsAll(old.entrySet()) ? old : row, count);
        });
    return new Replica(events);
  }

  /** Fails if a row to remove is not there, a key changes twice, or a change changes nothing. */
  Replica after(ChangeSet set) {
    Map<Map<Integer, Object>, Integer> next = new HashMap<>(in(set.schema()).rows);
    List<Map<Integer, Object>> removed = new ArrayList<>();
    List<Map<Integer, Object>> added = new ArrayList<>();
    List<Object> keys = new ArrayList<>();
    set.forEach(
        change -> {
          assertThat(change.before() != null)
              .isEqualTo(change.op() == Change.Op.UPDATE || change.op() == Change.Op.DELETE);
          assertThat(change.after() != null).isEqualTo(change.op() != Change.Op.DELETE);
          Map<Integer, Object> row = Map.of();
          if (change.before() != null) {
            row = row(set.beforeSchema(), change.before()::get);
            removed.add(row);
            assertThat(next.merge(within(set.schema(), row), -1, Integer::sum))
                .as("copies left of %s", row)
                .isNotNegative();
          }
          if (change.after() != null) {
            row = row(set.schema(), change.after()::get);
            added.add(row);
            next.merge(row, 1, Integer::sum);
          }
          keys.add(set.schema().identifierFieldIds().stream().map(row::get).toList());
        });
    assertThat(removed.stream().filter(added::contains)).as("rows that stayed").isEmpty();
    if (!set.schema().identifierFieldIds().isEmpty()) {
      assertThat(keys.stream().filter(key -> !((List<?>) key).contains(null)))
          .doesNotHaveDuplicates();
    }
    next.values().removeIf(count -> count == 0);
    return new Replica(next);
  }

  private static Map<Integer, Object> within(Schema schema, Map<Integer, Object> row) {
    Map<Integer, Object> kept = new HashMap<>(row);
    kept.keySet().removeIf(id -> schema.findField(id) == null);
    return kept;
  }

  /** With no nulls and no narrow numbers, so that adding or widening a column leaves it equal. */
  private static Map<Integer, Object> row(Schema schema, IntFunction<Object> values) {
    Map<Integer, Object> row = new HashMap<>();
    for (int at = 0; at < schema.columns().size(); at++) {
      Object value = values.apply(at);
      if (value != null) {
        row.put(
            schema.columns().get(at).fieldId(),
            value instanceof Integer narrow ? (Object) narrow.longValue() : value);
      }
    }
    return row;
  }
}
