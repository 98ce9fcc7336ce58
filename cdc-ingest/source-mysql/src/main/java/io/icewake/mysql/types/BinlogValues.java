package io.icewake.mysql.types;

import static com.github.shyiko.mysql.binlog.event.deserialization.AbstractRowsEventDataDeserializer.asBigDecimal;
import static io.icewake.mysql.connection.WireFormat.big;
import static io.icewake.mysql.connection.WireFormat.little;

import io.icewake.mysql.connection.WireFormat;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Values as the binlog stores them. */
final class BinlogValues {
  private static final int[] MICROS_IN_UNIT = {0, 10_000, 100, 1};
  private static final int[] POWERS_OF_TEN = IntStream.iterate(1, n -> 10 * n).limit(10).toArray();

  private BinlogValues() {}

  /** Reads a value that is not null. Its bytes begin with their length, if the type has one. */
  static @Nullable Object read(
      byte[] in, int start, int end, BinlogColumn stored, MysqlConverter column) {
    MysqlType type = column.type();
    int at = start + stored.prefix();
    int length = end - at;
    return switch (type.kind()) {
      case INTEGER -> {
        int unused = type.unsigned() ? 0 : Long.SIZE - 8 * length;
        yield column.integer((little(in, at, length) << unused) >> unused);
      }
      case DECIMAL -> column.decimal(decimal(in, at, end, stored.size(), stored.scale()));
      case FLOAT -> Float.valueOf(Float.intBitsToFloat((int) little(in, at, 4)));
      case DOUBLE -> Double.valueOf(Double.longBitsToDouble(little(in, at, 8)));
      case YEAR -> column.integer(in[at] == 0 ? 0 : 1900 + little(in, at, 1));
      case DATE -> {
        int date = (int) little(in, at, 3);
        yield column.dateTime(date >> 9, (date >> 5) & 15, date & 31, 0);
      }
      case DATETIME -> {
        long packed = big(in, at, 5) - (1L << 39);
        int months = (int) (packed >> 22);
        long micros = clock(packed & 0x1FFFF, fraction(in, at + 5, end));
        yield column.dateTime(months / 13, months % 13, (int) (packed >> 17) & 31, micros);
      }
      case TIMESTAMP -> {
        long micros = MysqlConverter.micros(0, 0, big(in, at, 4), fraction(in, at + 4, end));
        yield micros == 0 ? column.dateTime(0, 0, 0, 0) : Long.valueOf(micros);
      }
      case TIME -> time(big(in, at, length), length, type.scale());
      case ENUM, SET -> column.labelled(little(in, at, length));
      case JSON -> BinaryJsonPrinter.of(Arrays.copyOfRange(in, at, end));
      default ->
          stored.isCompressed() && length > 0
              ? inflate(in, at, length, column)
              : column.bytes(in, at, length);
    };
  }

  /** Microseconds, from hours, minutes and seconds packed with six bits for each of the latter. */
  static long clock(long packed, long micros) {
    return MysqlConverter.micros(packed >> 12, (packed >> 6) & 63, packed & 63, micros);
  }

  /**
   * Digits are stored in groups of nine, counted from the point. The first bit is flipped, and a
   * negative number has all its bits flipped too.
   */
  static BigDecimal decimal(byte[] in, int start, int end, int precision, int scale) {
    if (precision > TextProtocolValues.MOST_LONG_DIGITS) {
      return asBigDecimal(precision, scale, Arrays.copyOfRange(in, start, end));
    }
    long sign = in[start] < 0 ? 0 : -1;
    long value = 0;
    for (int left = precision, at = start; left > 0; ) {
      int digits = left > scale ? (left - scale - 1) % 9 + 1 : Math.min(left, 9);
      int width = BinlogColumn.decimalBytes(digits);
      long bits = big(in, at, width) ^ sign ^ (at == start ? 1L << (8 * width - 1) : 0);
      value = value * POWERS_OF_TEN[digits] + (bits & ((1L << (8 * width)) - 1));
      at += width;
      left -= digits;
    }
    return BigDecimal.valueOf(sign == 0 ? value : -value, scale);
  }

  private static long fraction(byte[] in, int start, int end) {
    return big(in, start, end - start) * MICROS_IN_UNIT[end - start];
  }

  /** With its fraction, a time is one signed number, stored with an offset so that it sorts. */
  private static String time(long stored, int length, int digits) {
    long signed = stored - (1L << (8 * length - 1));
    long size = Math.abs(signed);
    int bits = 8 * (length - 3);
    long micros = clock(size >> bits, (size & ((1L << bits) - 1)) * MICROS_IN_UNIT[length - 3]);
    return MysqlConverter.time(Long.signum(signed) * micros, digits);
  }

  /** A value of a compressed column begins with a byte that tells whether and how it is. */
  private static Object inflate(byte[] in, int at, int length, MysqlConverter column) {
    if (in[at] == 0) {
      return column.bytes(in, at + 1, length - 1);
    }
    byte[] plain = WireFormat.inflate(ByteBuffer.wrap(in, at, length), (in[at] & 8) != 0);
    return column.bytes(plain, 0, plain.length);
  }
}
