package io.icewake.replication;

import io.icewake.rows.DecidedTable;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.TableDecoder;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The values that old rows get in the columns that the source adds with a constant default. */
public final class InitialDefaults {
  private InitialDefaults() {}

  /**
   * By column id, those of the columns that a decoder's table has gained since an earlier shape.
   */
  public static Map<Integer, Object> of(TableDecoder decoder, TableShape before) {
    Set<Integer> old = before.columns().stream().map(Column::id).collect(Collectors.toSet());
    Map<Integer, Object> values = new HashMap<>();
    for (Column column : decoder.table().shape().columns()) {
      Object value = old.contains(column.id()) ? null : decoder.initialDefault(column.id());
      if (value != null) {
        values.put(column.id(), value);
      }
    }
    return values;
  }

  /**
   * The same values as a table stores them, by the ids of its own columns.
   *
   * @return empty if one of them cannot be stored, so that each row's original must be recorded
   */
  public static Optional<Map<Integer, Object>> stored(
      Map<Integer, Object> values, TableRules rules, DecidedTable table) {
    TableShape source = table.table().shape();
    AtomicBoolean rejected = new AtomicBoolean();
    RowMapper mapper =
        new RowMapper(
            rules.recordingBadValues(),
            new TableShape(source.columns(), List.of()),
            table.decisions(),
            (key, column, value, time) -> rejected.set(true));
    @Nullable Object[] row =
        mapper.map(
            source.columns().stream()
                .map(column -> column.promote(values.get(column.id())))
                .toArray(),
            0);
    Map<Integer, Object> stored = new HashMap<>();
    for (int at = 0; at < row.length; at++) {
      Object value = row[at];
      if (value != null) {
        stored.put(mapper.shape().columns().get(at).id(), value);
      }
    }
    return rejected.get() ? Optional.empty() : Optional.of(stored);
  }
}
