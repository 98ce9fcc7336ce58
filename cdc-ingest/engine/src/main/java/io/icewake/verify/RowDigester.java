package io.icewake.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.dynatrace.hash4j.hashing.HashStream128;
import com.dynatrace.hash4j.hashing.HashValue128;
import com.dynatrace.hash4j.hashing.Hashing;
import io.icewake.rows.ValueText;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/**
 * Reduces rows of one shape to a key that can be printed and a cell for each column.
 *
 * <p>A cell is {@link #NULL}, {@link #UNCHANGED}, a reference to a moved row, or a value's 63-bit
 * digest, which is negative. Digests follow the bits of a number, so all NaNs are equal and -0.0 is
 * not 0.0. A table with no key has its whole row for a key.
 */
final class RowDigester {
  static final long NULL = 0;
  static final long UNCHANGED = 1;

  private static final long FIRST_MOVE = 2;
  private static final int SHOWN_CHARACTERS = 64;
  private static final int NULL_PART = 0xFF;
  private static final int LONG_PART = 0xFE;

  private final List<Column> columns;
  private final List<Integer> key;
  private final boolean keyed;
  private final HashStream128 stream = Hashing.xxh3_128().hashStream();
  private final ByteArrayOutputStream parts = new ByteArrayOutputStream();

  RowDigester(TableShape shape) {
    columns = shape.columns();
    keyed = !shape.key().isEmpty();
    key = keyed ? shape.key() : IntStream.range(0, columns.size()).boxed().toList();
  }

  /** The cell that stands for the value of the row that this change moved to another key. */
  static long movedBy(long change) {
    return FIRST_MOVE + change;
  }

  static boolean isMoved(long cell) {
    return cell >= FIRST_MOVE;
  }

  boolean isKeyed() {
    return keyed;
  }

  List<Column> columns() {
    return columns;
  }

  RowDigest digest(RowDigest.Origin origin, long order, @Nullable Object[] row) {
    return new RowDigest(key(row), origin, order, cells(row));
  }

  /** Each part is a length and a text, so that small integers sort in their own order. */
  byte[] key(@Nullable Object[] row) {
    parts.reset();
    for (int index : key) {
      Object value = row[index];
      if (value == null) {
        parts.write(NULL_PART);
        continue;
      }
      String text = text(value, columns.get(index).type());
      if (text.length() > SHOWN_CHARACTERS) {
        HashValue128 whole = stream.reset().putString(text).get();
        parts.write(LONG_PART);
        parts.writeBytes(whole.toByteArray());
        boolean splitsPair = Character.isLowSurrogate(text.charAt(SHOWN_CHARACTERS));
        text = text.substring(0, SHOWN_CHARACTERS - (splitsPair ? 1 : 0)) + "...";
      }
      byte[] bytes = text.getBytes(UTF_8);
      parts.write(bytes.length);
      parts.writeBytes(bytes);
    }
    return parts.toByteArray();
  }

  /** Reads a {@link #key} back. */
  Map<String, @Nullable String> describe(byte[] bytes) {
    Map<String, @Nullable String> described = new LinkedHashMap<>();
    int at = 0;
    for (int index : key) {
      int length = Byte.toUnsignedInt(bytes[at++]);
      String text = null;
      if (length == LONG_PART) {
        at += 2 * Long.BYTES;
        length = Byte.toUnsignedInt(bytes[at++]);
      }
      if (length != NULL_PART) {
        text = new String(bytes, at, length, UTF_8);
        at += length;
      }
      described.put(columns.get(index).name(), text);
    }
    return described;
  }

  /** At least one cell, which tells a row from a removal. */
  long[] cells(@Nullable Object[] row) {
    if (!keyed) {
      return new long[1];
    }
    long[] cells = new long[row.length];
    for (int i = 0; i < cells.length; i++) {
      Object value = row[i];
      if (value instanceof Unchanged) {
        cells[i] = UNCHANGED;
      } else if (value != null) {
        stream.reset();
        put(value, columns.get(i).type());
        cells[i] = stream.getAsLong() | Long.MIN_VALUE;
      }
    }
    return cells;
  }

  private void put(Object value, Type type) {
    if (value instanceof String text) {
      stream.putString(text);
    } else if (value instanceof Integer || value instanceof Long) {
      stream.putLong(((Number) value).longValue());
    } else if (value instanceof Float || value instanceof Double) {
      stream.putLong(Double.doubleToLongBits(((Number) value).doubleValue()));
    } else if (value instanceof ByteBuffer buffer) {
      stream.putByteArray(ByteBuffers.toByteArray(buffer));
    } else if (value instanceof List<?> list) {
      for (Object element : list) {
        stream.putBoolean(element != null);
        if (element != null) {
          put(element, type.asListType().elementType());
        }
      }
    } else {
      stream.putString(ValueText.of(value, type));
    }
  }

  private static String text(Object value, Type type) {
    return value instanceof Float || value instanceof Double
        ? value.toString()
        : ValueText.of(value, type);
  }
}
