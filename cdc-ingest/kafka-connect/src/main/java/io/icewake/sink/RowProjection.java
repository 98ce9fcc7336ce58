package io.icewake.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import io.icewake.rows.ValueText;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Puts the rows of one of a topic's schemas into the table's shape, which has them all. */
final class RowProjection {
  private final TableShape stored;
  private final int[] targets;
  private final boolean[] widened;
  private final boolean same;

  RowProjection(TableShape own, TableShape stored) {
    this.stored = stored;
    List<String> names = SchemaPlanner.names(stored);
    targets = own.columns().stream().map(Column::name).mapToInt(names::indexOf).toArray();
    widened = new boolean[targets.length];
    for (int i = 0; i < targets.length; i++) {
      Type type = own.columns().get(i).type();
      widened[i] = !type.isPrimitiveType() || !type.equals(stored.columns().get(targets[i]).type());
    }
    same =
        targets.length == names.size()
            && IntStream.range(0, targets.length).allMatch(i -> targets[i] == i && !widened[i]);
  }

  /** The row that a change of a keyed table leaves or, for a delete, names. */
  static @Nullable Object[] rowOf(RowChange change) {
    if (change instanceof RowChange.Insert insert) {
      return insert.row();
    }
    return change instanceof RowChange.Update update
        ? update.row()
        : ((RowChange.Delete) change).before();
  }

  /** Equal for a change and its repetition, also once the table has more or wider columns. */
  static long fingerprint(TableShape shape, boolean delete, @Nullable Object[] row) {
    HashStream64 hash = Hashing.xxh3_64().hashStream().putBoolean(delete);
    for (int i = 0; i < row.length; i++) {
      Object value = row[i];
      if (value != null && !(value instanceof Unchanged)) {
        hash.putInt(i)
            .putByteArray(ValueText.of(value, shape.columns().get(i).type()).getBytes(UTF_8));
      }
    }
    return hash.getAsLong();
  }

  /** Columns that the row lacks are null. */
  @Nullable Object[] project(@Nullable Object[] row) {
    if (same) {
      return row;
    }
    @Nullable Object[] fitted = new Object[stored.columns().size()];
    for (int i = 0; i < row.length; i++) {
      fitted[targets[i]] =
          widened[i] ? widen(row[i], stored.columns().get(targets[i]).type()) : row[i];
    }
    return fitted;
  }

  private static @Nullable Object widen(@Nullable Object value, Type type) {
    if (value instanceof Integer number && type.typeId() == Type.TypeID.LONG) {
      return number.longValue();
    }
    if (value instanceof Float number && type.typeId() == Type.TypeID.DOUBLE) {
      return number.doubleValue();
    }
    if (value instanceof List<?> list) {
      List<@Nullable Object> elements = new ArrayList<>(list.size());
      list.forEach(element -> elements.add(widen(element, type.asListType().elementType())));
      return elements;
    }
    if (value instanceof Map<?, ?> map) {
      Map<Object, @Nullable Object> entries = new LinkedHashMap<>();
      map.forEach((key, each) -> entries.put(key, widen(each, type.asMapType().valueType())));
      return entries;
    }
    return value;
  }
}
