package io.icewake.writer.load;

import io.icewake.writer.Column;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.schema.TypePromotion;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Reads files of one schema as rows of another layout, matching the source's columns by id. */
final class StoredRowProjection {
  private final TableLayout layout;
  private final List<NestedField> read = new ArrayList<>();

  /** For each field that is read, its position in the new row. */
  private final List<Integer> targets = new ArrayList<>();

  private final BitSet retyped = new BitSet();
  private final @Nullable Object[] initial;

  /**
   * Plans the reading.
   *
   * @param fields the files' field id for each source column id
   * @param defaults by column id, the values of columns that the files lack
   */
  StoredRowProjection(
      Schema schema,
      Map<Integer, Integer> fields,
      TableLayout layout,
      Map<Integer, Object> defaults) {
    this.layout = layout;
    this.initial = new Object[layout.width()];
    List<Column> columns = layout.shape().columns();
    for (int position = 0; position < columns.size(); position++) {
      Column column = columns.get(position);
      Integer field = fields.get(column.id());
      if (field == null) {
        initial[position] = column.promote(defaults.get(column.id()));
        continue;
      }
      Type stored = schema.findField(field).type();
      Type promoted = TypePromotion.promote(stored, column.type());
      retyped.set(read.size(), promoted == null);
      read.add(NestedField.optional(field, "f" + field, promoted == null ? stored : promoted));
      targets.add(position);
    }
  }

  /** Whether Iceberg can read each column in its new type. */
  boolean isPromotion() {
    return retyped.isEmpty();
  }

  /**
   * Reads the source's columns.
   *
   * @param action takes each row, and the positions whose value the new type cannot hold
   */
  void read(
      FileIO io, DataFile file, RoaringBitmap rows, BiConsumer<@Nullable Object[], BitSet> action) {
    BitSet lost = new BitSet();
    RowReader.forEach(
        io,
        file,
        new Schema(read),
        rows,
        (values, at) -> {
          @Nullable Object[] row = initial.clone();
          lost.clear();
          for (int i = 0; i < values.length; i++) {
            int position = targets.get(i);
            Object value = values[i];
            if (value != null && retyped.get(i)) {
              value =
                  TypePromotion.convert(value, read.get(i).type(), layout.field(position).type());
              lost.set(position, value == null);
            }
            row[position] = value;
          }
          action.accept(row, lost);
        });
  }
}
