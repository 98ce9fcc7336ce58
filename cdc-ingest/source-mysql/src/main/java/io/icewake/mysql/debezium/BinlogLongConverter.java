package io.icewake.mysql.debezium;

import io.debezium.connector.binlog.event.BinlogDateTimeValue;
import io.debezium.connector.binlog.event.BinlogDateValue;
import io.debezium.spi.converter.CustomConverter;
import io.debezium.spi.converter.RelationalColumn;
import io.icewake.mysql.types.DeserializedValues;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Year;
import java.time.ZonedDateTime;
import java.util.BitSet;
import java.util.Properties;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.jspecify.annotations.Nullable;

/**
 * Turns dates, times and bits into the longs of {@link DeserializedValues}. The connector's own
 * conversions would move early years, and lose the year 0.
 */
public final class BinlogLongConverter implements CustomConverter<SchemaBuilder, RelationalColumn> {
  /** The type of the columns that it converts. */
  static final String TYPE = "PACKED";

  private static final int ZERO_YEAR = 1900;

  @Override
  public void configure(Properties settings) {}

  @Override
  public void converterFor(RelationalColumn column, ConverterRegistration<SchemaBuilder> to) {
    if (column.typeName().equals(TYPE)) {
      to.register(SchemaBuilder.int64().optional(), BinlogLongConverter::convert);
    }
  }

  private static @Nullable Long convert(@Nullable Object value) {
    if (value == null) {
      return null;
    } else if (value instanceof LocalDateTime at) {
      return dateTime(at.toLocalDate(), at.toLocalTime());
    } else if (value instanceof ZonedDateTime at) {
      return micros(at.toEpochSecond(), at.getNano());
    } else if (value instanceof LocalDate date) {
      return dateTime(date, LocalTime.MIDNIGHT);
    } else if (value instanceof Duration time) {
      return micros(time.getSeconds(), time.getNano());
    } else if (value instanceof BinlogDateValue invalid) {
      long micros =
          invalid instanceof BinlogDateTimeValue at
              ? micros((at.getHour() * 60L + at.getMinute()) * 60 + at.getSecond(), at.getNanos())
              : 0;
      return DeserializedValues.dateTime(
          invalid.getYear(), invalid.getMonth(), invalid.getDay(), micros);
    } else if (value instanceof Year year) {
      return year.getValue() == ZERO_YEAR ? 0L : year.getValue();
    }
    BitSet bits = (BitSet) value;
    return bits.isEmpty() ? 0L : bits.toLongArray()[0];
  }

  private static long dateTime(LocalDate date, LocalTime time) {
    long micros = micros(0, time.toNanoOfDay());
    return DeserializedValues.dateTime(
        date.getYear(), date.getMonthValue(), date.getDayOfMonth(), micros);
  }

  /** The connector divides a fraction as a double, so its nanoseconds may be off by one. */
  private static long micros(long seconds, long nanos) {
    return seconds * 1_000_000 + (nanos + 500) / 1000;
  }
}
