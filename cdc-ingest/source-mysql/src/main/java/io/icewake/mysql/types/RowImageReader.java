package io.icewake.mysql.types;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads some columns of the rows whose {@link TableMap} matches their types. For one thread. */
public final class RowImageReader {
  private final int[] ordinals;
  private final MysqlConverter[] converters;

  /** Where each column begins in the last image of either kind, and where the last one ends. */
  private final int[] beforeOffsets;

  private final int[] afterOffsets;

  public RowImageReader(int[] ordinals, MysqlConverter[] converters) {
    this.ordinals = ordinals;
    this.converters = converters;
    beforeOffsets = new int[IntStream.of(ordinals).max().orElse(-1) + 2];
    afterOffsets = beforeOffsets.clone();
  }

  public @Nullable Object[] before(ChangedRow row) {
    return row instanceof BinlogRow stored
        ? read(stored, stored.start(), beforeOffsets, null)
        : convert(row.schema(), ((DeserializedRow) row).before());
  }

  /**
   * The after image.
   *
   * @param before if not null, what {@link #before} has just given for this row. An update leaves
   *     most values as they were, and those are then not decoded again.
   */
  public @Nullable Object[] after(ChangedRow row, @Nullable Object @Nullable [] before) {
    return row instanceof BinlogRow stored
        ? read(stored, stored.split(), afterOffsets, before)
        : convert(row.schema(), ((DeserializedRow) row).after());
  }

  private @Nullable Object[] convert(TableMap map, @Nullable Object[] image) {
    @Nullable Object[] values = new Object[ordinals.length];
    for (int i = 0; i < values.length; i++) {
      Object value = image[ordinals[i]];
      if (value != null) {
        values[i] = DeserializedValues.read(value, map.columns().get(ordinals[i]), converters[i]);
      }
    }
    return values;
  }

  private @Nullable Object[] read(
      BinlogRow row, int image, int[] offsets, @Nullable Object @Nullable [] before) {
    TableMap map = row.schema();
    byte[] bytes = row.bytes();
    offsets[0] = map.offset(bytes, image, 0);
    for (int i = 1; i < offsets.length; i++) {
      offsets[i] = map.skip(bytes, image, i - 1, offsets[i - 1]);
    }
    @Nullable Object[] values = new Object[ordinals.length];
    for (int i = 0; i < values.length; i++) {
      int n = ordinals[i];
      int start = offsets[n];
      int end = offsets[n + 1];
      // A buffer has a position, so two rows cannot share one.
      if (before != null
          && !(before[i] instanceof ByteBuffer)
          && Arrays.equals(bytes, start, end, bytes, beforeOffsets[n], beforeOffsets[n + 1])) {
        values[i] = before[i];
      } else if (start < end) {
        values[i] = BinlogValues.read(bytes, start, end, map.columns().get(n), converters[i]);
      }
    }
    return values;
  }
}
