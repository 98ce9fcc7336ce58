package io.icewake.mysql.types;

import com.github.shyiko.mysql.binlog.event.deserialization.AbstractRowsEventDataDeserializer;
import io.icewake.mysql.connection.WireFormat;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Values as the log stores them. */
final class BinlogValues {
  private static final int[] MICROS_IN_UNIT = {0, 10_000, 100, 1};

  private BinlogValues() {}

  static @Nullable Object read(ByteBuffer in, BinlogColumn cell, MysqlConverter column) {
    MysqlType type = column.type();
    int length = cell.length(in);
    return switch (type.kind()) {
      case INTEGER -> {
        int unused = type.unsigned() ? 0 : Long.SIZE - 8 * length;
        yield column.integer((WireFormat.little(in, length) << unused) >> unused);
      }
      case DECIMAL ->
          column.decimal(
              AbstractRowsEventDataDeserializer.asBigDecimal(
                  cell.size(), cell.scale(), WireFormat.take(in, length)));
      case FLOAT -> Float.valueOf(in.getFloat());
      case DOUBLE -> Double.valueOf(in.getDouble());
      case YEAR -> {
        long year = WireFormat.little(in, 1);
        yield column.integer(year == 0 ? 0 : 1900 + year);
      }
      case DATE -> {
        int date = (int) WireFormat.little(in, 3);
        yield column.dateTime(date >> 9, (date >> 5) & 15, date & 31, 0);
      }
      case DATETIME -> {
        long packed = WireFormat.big(in, 5) - (1L << 39);
        int months = (int) (packed >> 22);
        long micros = clock(packed & 0x1FFFF, fraction(in, length - 5));
        yield column.dateTime(months / 13, months % 13, (int) (packed >> 17) & 31, micros);
      }
      case TIMESTAMP -> {
        long micros = MysqlConverter.micros(0, 0, WireFormat.big(in, 4), fraction(in, length - 4));
        yield micros == 0 ? column.dateTime(0, 0, 0, 0) : Long.valueOf(micros);
      }
      case TIME -> time(in, length, type.scale());
      case ENUM, SET -> column.labelled(WireFormat.little(in, length));
      case JSON -> BinaryJsonPrinter.of(WireFormat.take(in, length));
      default -> string(in, length, cell, column);
    };
  }

  /** Microseconds, from hours, minutes and seconds packed with six bits for each of the latter. */
  static long clock(long packed, long micros) {
    return MysqlConverter.micros(packed >> 12, (packed >> 6) & 63, packed & 63, micros);
  }

  private static long fraction(ByteBuffer in, int bytes) {
    return WireFormat.big(in, bytes) * MICROS_IN_UNIT[bytes];
  }

  /** With its fraction, a time is one signed number, stored with an offset so that it sorts. */
  private static String time(ByteBuffer in, int length, int digits) {
    long signed = WireFormat.big(in, length) - (1L << (8 * length - 1));
    long size = Math.abs(signed);
    int bits = 8 * (length - 3);
    long micros = clock(size >> bits, (size & ((1L << bits) - 1)) * MICROS_IN_UNIT[length - 3]);
    return MysqlConverter.time(Long.signum(signed) * micros, digits);
  }

  private static Object string(
      ByteBuffer in, int length, BinlogColumn cell, MysqlConverter column) {
    int start = in.position();
    in.position(start + length);
    if (!cell.isCompressed() || length == 0) {
      return column.bytes(in.array(), in.arrayOffset() + start, length);
    }
    byte header = in.get(start);
    if (header == 0) {
      return column.bytes(in.array(), in.arrayOffset() + start + 1, length - 1);
    }
    byte[] plain = WireFormat.inflate(in.slice(start, length), (header & 8) != 0);
    return column.bytes(plain, 0, plain.length);
  }
}
