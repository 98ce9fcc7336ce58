package io.icewake.mysql.types;

import com.github.shyiko.mysql.binlog.event.deserialization.AbstractRowsEventDataDeserializer;
import io.icewake.mysql.connect.Bytes;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Values as the log stores them. */
final class LoggedValues {
  private static final int[] MICROS_IN_UNIT = {0, 10_000, 100, 1};

  private LoggedValues() {}

  static @Nullable Object read(ByteBuffer in, Cell cell, Converter column) {
    ColumnType type = column.type();
    int length = cell.length(in);
    return switch (type.kind()) {
      case INTEGER -> {
        int unused = type.unsigned() ? 0 : Long.SIZE - 8 * length;
        yield column.integer((Bytes.little(in, length) << unused) >> unused);
      }
      case DECIMAL ->
          column.decimal(
              AbstractRowsEventDataDeserializer.asBigDecimal(
                  cell.size(), cell.scale(), Bytes.take(in, length)));
      case FLOAT -> Float.valueOf(in.getFloat());
      case DOUBLE -> Double.valueOf(in.getDouble());
      case YEAR -> {
        long year = Bytes.little(in, 1);
        yield column.integer(year == 0 ? 0 : 1900 + year);
      }
      case DATE -> {
        int date = (int) Bytes.little(in, 3);
        yield column.moment(date >> 9, (date >> 5) & 15, date & 31, 0);
      }
      case DATETIME -> {
        long packed = Bytes.big(in, 5) - (1L << 39);
        int months = (int) (packed >> 22);
        long micros = clock(packed & 0x1FFFF, fraction(in, length - 5));
        yield column.moment(months / 13, months % 13, (int) (packed >> 17) & 31, micros);
      }
      case TIMESTAMP -> {
        long micros = Converter.micros(0, 0, Bytes.big(in, 4), fraction(in, length - 4));
        yield micros == 0 ? column.moment(0, 0, 0, 0) : Long.valueOf(micros);
      }
      case TIME -> time(in, length, type.scale());
      case ENUM, SET -> column.labelled(Bytes.little(in, length));
      case JSON -> JsonText.of(Bytes.take(in, length));
      default -> string(in, length, cell, column);
    };
  }

  /** Microseconds, from hours, minutes and seconds packed with six bits for each of the latter. */
  static long clock(long packed, long micros) {
    return Converter.micros(packed >> 12, (packed >> 6) & 63, packed & 63, micros);
  }

  private static long fraction(ByteBuffer in, int bytes) {
    return Bytes.big(in, bytes) * MICROS_IN_UNIT[bytes];
  }

  /** With its fraction, a time is one signed number, stored with an offset so that it sorts. */
  private static String time(ByteBuffer in, int length, int digits) {
    long signed = Bytes.big(in, length) - (1L << (8 * length - 1));
    long size = Math.abs(signed);
    int bits = 8 * (length - 3);
    long micros = clock(size >> bits, (size & ((1L << bits) - 1)) * MICROS_IN_UNIT[length - 3]);
    return Converter.time(Long.signum(signed) * micros, digits);
  }

  private static Object string(ByteBuffer in, int length, Cell cell, Converter column) {
    int start = in.position();
    in.position(start + length);
    if (!cell.isCompressed() || length == 0) {
      return column.bytes(in.array(), in.arrayOffset() + start, length);
    }
    byte header = in.get(start);
    if (header == 0) {
      return column.bytes(in.array(), in.arrayOffset() + start + 1, length - 1);
    }
    byte[] plain = Bytes.inflate(in.slice(start, length), (header & 8) != 0);
    return column.bytes(plain, 0, plain.length);
  }
}
