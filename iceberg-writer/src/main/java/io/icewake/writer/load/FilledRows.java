package io.icewake.writer.load;

import io.icewake.writer.Column;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.Places;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RetiredValues;
import io.icewake.writer.schema.TableLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;

/** Writes all of a table's rows again, with values in some fields that were null. */
public record FilledRows(TableFiles table, TableLayout layout, FileWriters writers) {
  /** Gives each row that has values of the source these ones, which are by column id. */
  public List<DataFile> withDefaults(Map<Integer, Object> values) {
    List<Column> columns = layout.shape().columns();
    Map<Integer, @Nullable Object> byPosition = new HashMap<>();
    values.forEach(
        (column, value) -> {
          int position = layout.positionOfColumn(column);
          if (position < 0) {
            throw new IllegalArgumentException("The table has no column " + column + " to fill");
          }
          byPosition.put(position, columns.get(position).promote(value));
        });
    boolean keyed = !layout.columns().key().isEmpty();
    return write(
        (row, place) -> {
          Object operation = layout.mode() == TableMode.HISTORY ? row[layout.width()] : null;
          if (!ModeColumns.isMarker(operation) && !(keyed && "delete".equals(operation))) {
            byPosition.forEach((at, value) -> row[at] = row[at] == null ? value : row[at]);
          }
        });
  }

  /** Gives some of a history's rows the values of their retired fields in the present ones. */
  public List<DataFile> withRetiredValues(Places rows) {
    RetiredValues retired = new RetiredValues(layout);
    return write(
        (row, place) -> {
          if (rows.contains(place)) {
            retired.convert(row);
          }
        });
  }

  private List<DataFile> write(ObjLongConsumer<@Nullable Object[]> change) {
    return RemainingRows.live(table, layout)
        .rewrite(
            layout.wholeRow(),
            layout,
            writers,
            (row, place) -> {
              change.accept(row, place);
              return true;
            });
  }
}
