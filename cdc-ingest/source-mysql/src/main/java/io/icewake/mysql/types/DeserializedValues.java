package io.icewake.mysql.types;

import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * The values of a {@link DeserializedRow}. A float, a double and a decimal are themselves. A string
 * of any sort, JSON and geometry are their stored bytes. The rest are longs: an integer as if it
 * were signed, an enum's number, the bits of a set or a BIT, a year, the microseconds of a TIME or
 * a TIMESTAMP, and {@link #dateTime}.
 */
public final class DeserializedValues {
  private static final long DAY_MICROS = MysqlConverter.micros(24, 0, 0, 0);

  private DeserializedValues() {}

  /** A DATE or a DATETIME, which need not be a day of the calendar. */
  public static long dateTime(int year, int month, int day, long microsOfDay) {
    return (((long) year << 9) | (month << 5) | day) * DAY_MICROS + microsOfDay;
  }

  static @Nullable Object read(Object value, BinlogColumn stored, MysqlConverter column) {
    MysqlType type = column.type();
    return switch (type.kind()) {
      case INTEGER -> {
        int unused = type.unsigned() ? Long.SIZE - 8 * stored.fixed() : 0;
        yield column.integer(((Long) value << unused) >>> unused);
      }
      case DECIMAL -> column.decimal((BigDecimal) value);
      case FLOAT, DOUBLE -> value;
      case YEAR -> column.integer((Long) value);
      case DATE, DATETIME -> {
        int date = (int) ((Long) value / DAY_MICROS);
        yield column.dateTime(date >> 9, (date >> 5) & 15, date & 31, (Long) value % DAY_MICROS);
      }
      case TIMESTAMP -> (Long) value == 0 ? column.dateTime(0, 0, 0, 0) : value;
      case TIME -> MysqlConverter.time((Long) value, type.scale());
      case BIT -> column.bits((Long) value);
      case ENUM, SET -> column.labelled((Long) value);
      case JSON -> BinaryJsonPrinter.of((byte[]) value);
      default -> column.bytes((byte[]) value, 0, ((byte[]) value).length);
    };
  }
}
