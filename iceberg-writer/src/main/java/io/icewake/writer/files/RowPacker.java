package io.icewake.writer.files;

import static io.icewake.writer.files.PackedRow.INTS;
import static io.icewake.writer.files.PackedRow.LONGS;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.writer.Unchanged;
import io.icewake.writer.files.PackedRow.Tag;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One thread's scratch space for a {@link PackedRow}, which holds nothing between two rows. */
final class RowPacker {
  /** A longer text or binary is one object for many bytes, and the heap may not hold a copy. */
  private static final int MOST_PACKED_LENGTH = 4096;

  private static final ThreadLocal<RowPacker> OF_THREAD = ThreadLocal.withInitial(RowPacker::new);

  private final byte[] scratch = new byte[64 << 10];
  private byte[] out = scratch;
  private @Nullable Object @Nullable [] references;
  private int size;
  private int count;
  private int end;

  /** Starts a row of exactly this many values. */
  static RowPacker begin(int size) {
    RowPacker packer = OF_THREAD.get();
    packer.size = size;
    packer.count = 0;
    packer.end = Integer.BYTES * size;
    packer.references = null;
    return packer;
  }

  void add(@Nullable Object value) {
    makeRoom(3 * MOST_PACKED_LENGTH);
    endValue(put(value));
  }

  void copy(PackedRow row, int at) {
    Tag tag = row.tag(at);
    if (tag == Tag.NULL || tag == Tag.REFERENCE) {
      add(row.get(at));
    } else {
      makeRoom(row.length(at));
      putBytes(row.bytes, row.start(at), row.length(at));
      endValue(tag);
    }
  }

  PackedRow finish() {
    byte[] bytes = Arrays.copyOf(out, end + Integer.BYTES);
    INTS.set(bytes, end, size);
    PackedRow row = new PackedRow(bytes, size, references);
    references = null;
    out = scratch;
    return row;
  }

  private Tag put(@Nullable Object value) {
    if (value == null) {
      return Tag.NULL;
    } else if (value instanceof Long number) {
      return putLong(number, Tag.LONG);
    } else if (value instanceof String text && text.length() <= MOST_PACKED_LENGTH) {
      byte[] encoded = text.getBytes(UTF_8);
      putBytes(encoded, 0, encoded.length);
      return Tag.TEXT;
    } else if (value instanceof Integer number) {
      return putInt(number, Tag.INT);
    } else if (value instanceof Boolean flag) {
      out[end++] = (byte) (flag ? 1 : 0);
      return Tag.BOOLEAN;
    } else if (value instanceof BigDecimal number && fitsBytes(number)) {
      if (number.precision() <= PackedRow.DIGITS_IN_LONG) {
        putLong(number.scaleByPowerOfTen(number.scale()).longValue(), Tag.DECIMAL);
      } else {
        byte[] unscaled = number.unscaledValue().toByteArray();
        putBytes(unscaled, 0, unscaled.length);
      }
      out[end++] = (byte) number.precision();
      out[end++] = (byte) number.scale();
      return Tag.DECIMAL;
    } else if (value instanceof Double number) {
      return putLong(Double.doubleToRawLongBits(number), Tag.DOUBLE);
    } else if (value instanceof Float number) {
      return putInt(Float.floatToRawIntBits(number), Tag.FLOAT);
    } else if (value instanceof ByteBuffer binary && binary.remaining() <= MOST_PACKED_LENGTH) {
      binary.get(binary.position(), out, end, binary.remaining());
      end += binary.remaining();
      return Tag.BINARY;
    } else if (value instanceof Unchanged) {
      return Tag.UNCHANGED;
    } else if (value instanceof CharSequence text && !(text instanceof String)) {
      return put(text.toString());
    }
    references = references == null ? new Object[size] : references;
    references[count] = value;
    return Tag.REFERENCE;
  }

  private static boolean fitsBytes(BigDecimal number) {
    return number.precision() <= Byte.MAX_VALUE && number.scale() == (byte) number.scale();
  }

  private Tag putInt(int number, Tag tag) {
    INTS.set(out, end, number);
    end += Integer.BYTES;
    return tag;
  }

  private Tag putLong(long number, Tag tag) {
    LONGS.set(out, end, number);
    end += Long.BYTES;
    return tag;
  }

  private void putBytes(byte[] bytes, int offset, int length) {
    System.arraycopy(bytes, offset, out, end, length);
    end += length;
  }

  @SuppressWarnings("EnumOrdinal") // It is never stored.
  private void endValue(Tag tag) {
    INTS.set(out, Integer.BYTES * count++, (end << PackedRow.TAG_BITS) | tag.ordinal());
  }

  private void makeRoom(int length) {
    if (out.length - end < length) {
      out = Arrays.copyOf(out, 2 * (end + length));
    }
  }
}
