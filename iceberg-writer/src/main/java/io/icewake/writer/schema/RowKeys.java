package io.icewake.writer.schema;

import io.icewake.index.KeyBuilder;
import io.icewake.index.KeyKind;
import io.icewake.writer.TableMode;
import io.icewake.writer.Unchanged;
import io.icewake.writer.files.ColumnProbe;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * The keys of one layout's rows: their index form and their order. In a table with no key, the
 * whole row is the key. One thread uses it at a time.
 */
public final class RowKeys {
  private final KeyKind kind;
  private final int[] positions;
  private final int[] dense;
  private final Schema projection;
  private final int probe;
  private final KeyBuilder builder;
  private final Comparator<@Nullable Object[]> order;

  public RowKeys(TableLayout layout) {
    int[] key =
        layout.columns().key().stream().mapToInt(layout::position).filter(p -> p >= 0).toArray();
    int marks = layout.mode() == TableMode.SOFT_DELETE ? 1 : 0;
    int whole = Math.min(layout.width() + marks, layout.schema().columns().size());
    this.positions = key.length > 0 ? key : IntStream.range(0, whole).toArray();
    this.dense = IntStream.range(0, positions.length).toArray();
    this.projection = layout.projection(positions);
    List<NestedField> fields = projection.columns();
    if (key.length == 0) {
      this.kind = KeyKind.MULTISET;
    } else {
      this.kind = key.length == 1 && isInteger(fields.get(0)) ? KeyKind.INTEGER : KeyKind.HASHED;
    }
    this.probe =
        Arrays.stream(dense)
            .filter(i -> ColumnProbe.hasBounds(fields.get(i).type()))
            .findFirst()
            .orElse(0);
    this.builder = new KeyBuilder(kind);
    this.order = orderAt(positions);
  }

  public KeyKind kind() {
    return kind;
  }

  /** Whether Iceberg can delete by this key. */
  public boolean allowsEquality() {
    return kind != KeyKind.MULTISET
        && projection.columns().stream().allMatch(field -> ColumnProbe.hasBounds(field.type()));
  }

  /** The key's columns alone. A row of this schema is called a key row. */
  public Schema projection() {
    return projection;
  }

  /** The column by whose bounds files are skipped. */
  public NestedField probeField() {
    return projection.columns().get(probe);
  }

  public @Nullable Object probeValue(@Nullable Object[] row) {
    return row[positions[probe]];
  }

  public @Nullable Object probeValueOfKey(@Nullable Object[] keyRow) {
    return keyRow[probe];
  }

  /**
   * Sets {@link #high} and {@link #low} to a stored row's key.
   *
   * @return false if part of the key is missing
   */
  public boolean read(@Nullable Object[] row) {
    return read(row, positions);
  }

  /** As {@link #read}, for an array that begins with a key row. */
  public boolean readKey(@Nullable Object[] keyRow) {
    return read(keyRow, dense);
  }

  public long high() {
    return builder.high();
  }

  public long low() {
    return builder.low();
  }

  public int[] positions() {
    return positions.clone();
  }

  public @Nullable Object[] keyRow(@Nullable Object[] row) {
    @Nullable Object[] key = new Object[positions.length];
    for (int i = 0; i < key.length; i++) {
      key[i] = row[positions[i]];
    }
    return key;
  }

  /** A row with this one's key, and the filler in every other column. */
  public @Nullable Object[] withKeyOnly(@Nullable Object[] row, @Nullable Object filler) {
    @Nullable Object[] bare = new Object[row.length];
    Arrays.fill(bare, filler);
    for (int position : positions) {
      bare[position] = row[position];
    }
    return bare;
  }

  /** The order of stored rows. Lists and maps play no part in it. */
  public Comparator<@Nullable Object[]> order() {
    return order;
  }

  public Comparator<@Nullable Object[]> keyRowOrder() {
    return orderAt(dense);
  }

  /** A stored row's key, for people. */
  public String label(@Nullable Object[] row) {
    StringJoiner label = new StringJoiner(", ");
    for (int i : dense) {
      Transform<Object, Object> identity = Transforms.identity();
      Type type = projection.columns().get(i).type();
      label.add(identity.toHumanString(type, row[positions[i]]));
    }
    return label.toString();
  }

  private boolean read(@Nullable Object[] row, int[] at) {
    if (kind != KeyKind.MULTISET) {
      for (int position : at) {
        if (row[position] == null || row[position] instanceof Unchanged) {
          return false;
        }
      }
    }
    for (int position : at) {
      add(row[position]);
    }
    builder.finish();
    return true;
  }

  private void add(@Nullable Object value) {
    if (value == null) {
      builder.addNull();
    } else if (value instanceof Long || value instanceof Integer) {
      builder.addLong(((Number) value).longValue());
    } else if (value instanceof CharSequence text) {
      builder.addString(text);
    } else if (value instanceof BigDecimal decimal) {
      builder.addDecimal(decimal);
    } else if (value instanceof Number floating) {
      builder.addDouble(floating.doubleValue());
    } else if (value instanceof Boolean flag) {
      builder.addLong(flag ? 1 : 0);
    } else if (value instanceof ByteBuffer bytes) {
      builder.addBytes(bytes);
    } else if (value instanceof List<?> list) {
      builder.addSize(list.size());
      list.forEach(this::add);
    } else if (value instanceof Map<?, ?> map) {
      builder.addSize(map.size());
      new TreeMap<Object, Object>(map)
          .forEach(
              (entryKey, entryValue) -> {
                add(entryKey);
                add(entryValue);
              });
    } else {
      throw new IllegalArgumentException("Not a value of a column: " + value.getClass().getName());
    }
  }

  private Comparator<@Nullable Object[]> orderAt(int[] at) {
    int[] sortable =
        Arrays.stream(dense)
            .filter(i -> projection.columns().get(i).type().isPrimitiveType())
            .toArray();
    List<Comparator<Object>> columns = new ArrayList<>();
    for (int i : sortable) {
      Comparator<Object> values =
          Comparators.forType(projection.columns().get(i).type().asPrimitiveType());
      columns.add(Comparator.nullsFirst(values));
    }
    return (left, right) -> {
      int result = 0;
      for (int i = 0; result == 0 && i < sortable.length; i++) {
        result = columns.get(i).compare(left[at[sortable[i]]], right[at[sortable[i]]]);
      }
      return result;
    };
  }

  private static boolean isInteger(NestedField field) {
    return switch (field.type().typeId()) {
      case INTEGER, LONG, DATE, TIME, TIMESTAMP -> true;
      default -> false;
    };
  }
}
