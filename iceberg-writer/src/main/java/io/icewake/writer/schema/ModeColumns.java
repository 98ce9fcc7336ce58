package io.icewake.writer.schema;

import io.icewake.writer.RowBuilder;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.PackedRow;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The columns that each mode adds after the source's. */
public final class ModeColumns {
  public static final String DELETED = "_deleted";
  public static final String OPERATION = "_op";
  public static final String SOURCE_TIME = "_source_time";
  public static final String SEQUENCE = "_sequence";

  private ModeColumns() {}

  /** A soft-delete table's stored row. */
  public static PackedRow marked(@Nullable Object[] row, int width, boolean deleted) {
    return PackedRow.of(row, width, deleted);
  }

  /** A history table's stored row. */
  public static PackedRow event(
      @Nullable Object[] row, int width, String operation, long sourceTimeMicros, long sequence) {
    return PackedRow.of(row, width, operation, sourceTimeMicros, sequence);
  }

  /** Makes an {@link #event} of a row that has its source's values. */
  public static void addEvent(
      RowBuilder row, String operation, long sourceTimeMicros, long sequence) {
    row.add(operation);
    row.addLong(sourceTimeMicros);
    row.addLong(sequence);
  }

  /** The stored row for a row of a copy. Only a history uses the time and the sequence. */
  public static PackedRow copied(
      TableLayout layout, @Nullable Object[] row, long sourceTimeMicros, long sequence) {
    return switch (layout.mode()) {
      case MIRROR -> PackedRow.of(row, layout.width());
      case SOFT_DELETE -> marked(row, layout.width(), false);
      case HISTORY -> event(row, layout.width(), "copy", sourceTimeMicros, sequence);
    };
  }

  /** Whether a history's row of this {@code _op} has no values of the source. */
  public static boolean isMarker(@Nullable Object operation) {
    return "truncate".equals(operation) || "gap".equals(operation);
  }

  /** How many columns a mode adds. */
  public static int count(TableMode mode) {
    return of(mode).size();
  }

  static List<Map.Entry<String, Type>> of(TableMode mode) {
    return switch (mode) {
      case MIRROR -> List.of();
      case SOFT_DELETE -> List.of(Map.entry(DELETED, Types.BooleanType.get()));
      case HISTORY ->
          List.of(
              Map.entry(OPERATION, Types.StringType.get()),
              Map.entry(SOURCE_TIME, Types.TimestampType.withZone()),
              Map.entry(SEQUENCE, Types.LongType.get()));
    };
  }
}
