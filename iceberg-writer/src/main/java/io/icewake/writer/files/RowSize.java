package io.icewake.writer.files;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the heap that a row holds. It errs upwards: text counts two bytes a character, and
 * bytes count twice, as writing them makes a copy.
 */
public final class RowSize {
  private RowSize() {}

  public static long of(@Nullable Object[] row) {
    long bytes = 16 + 4L * row.length;
    for (Object value : row) {
      bytes += ofValue(value);
    }
    return bytes;
  }

  private static long ofValue(@Nullable Object value) {
    if (value == null) {
      return 0;
    } else if (value instanceof String text) {
      return 44 + 2L * text.length();
    } else if (value instanceof BigDecimal) {
      return 72;
    } else if (value instanceof Number || value instanceof Boolean) {
      return 24;
    } else if (value instanceof ByteBuffer bytes) {
      return 72 + 2L * bytes.remaining();
    } else if (value instanceof ArrayStruct struct) {
      return of(struct.values);
    }
    long bytes = 48;
    if (value instanceof List<?> list) {
      for (Object element : list) {
        bytes += 8 + ofValue(element);
      }
    } else if (value instanceof Map<?, ?> map) {
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        bytes += 48 + ofValue(entry.getKey()) + ofValue(entry.getValue());
      }
    }
    return bytes;
  }
}
