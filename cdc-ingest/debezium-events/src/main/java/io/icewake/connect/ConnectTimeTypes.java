package io.icewake.connect;

import static io.icewake.connect.ChangeEnvelope.field;
import static io.icewake.connect.ConnectType.text;

import io.icewake.source.RejectedValue;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Date;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/**
 * Dates, times and durations in each of Debezium's {@code time.precision.mode}s.
 *
 * <p>Every date and timestamp is first read as an instant in UTC, with {@link Instant#MIN} and
 * {@link Instant#MAX} for the infinities, and null for MySQL's zero date.
 */
final class ConnectTimeTypes {
  private static final Instant FIRST = Instant.parse("0001-01-01T00:00:00Z");
  private static final Instant LAST = Instant.parse("9999-12-31T23:59:59.999999Z");
  private static final long SECONDS_PER_DAY = 86_400;
  private static final long NANOS_PER_SECOND = 1_000_000_000;

  // PostgreSQL's connector sends these for the infinities or, since 3.7, values beyond them.
  private static final long INFINITE_TIME = 9_223_372_036_825_200_000L;
  private static final long MINUS_INFINITE_TIME = -9_223_372_036_832_400_000L;
  private static final long INFINITE_DAY = LocalDate.of(5_877_611, 6, 21).toEpochDay();
  private static final long MINUS_INFINITE_DAY = LocalDate.of(-5_877_611, 6, 22).toEpochDay();

  /** Infinity before 3.7, with the wrong sign. */
  private static final long OLD_INFINITE_DAY = MINUS_INFINITE_DAY - 1;

  // A timestamp in milliseconds or as text has the instant that those microseconds make.
  private static final Instant INFINITY = Instant.EPOCH.plus(INFINITE_TIME, ChronoUnit.MICROS);
  private static final Instant MINUS_INFINITY =
      Instant.EPOCH.plus(MINUS_INFINITE_TIME, ChronoUnit.MICROS);

  private interface InstantReader {
    @Nullable Instant read(Object value);
  }

  private ConnectTimeTypes() {}

  static Optional<ConnectType> of(Schema schema) {
    if (schema.type() == Schema.Type.STRUCT && schema.field("picoseconds") != null) {
      // A later Debezium has this in place of nanos. As a plain struct it keeps its fraction.
      return Optional.empty();
    }
    boolean wide = ConnectTypes.parameter(schema, "__debezium.source.column.scale", 0) > 6;
    return Optional.ofNullable(
        switch (String.valueOf(schema.name())) {
          case "org.apache.kafka.connect.data.Date" -> date(value -> ((Date) value).toInstant());
          case "io.debezium.time.Date" -> date(value -> day((Integer) value));
          case "io.debezium.time.IsoDate" -> date(value -> isoDate((String) value));
          case "io.debezium.time.StructuredDate" -> date(ConnectTimeTypes::structured);
          case "org.apache.kafka.connect.data.Timestamp" ->
              timestamp(
                  false,
                  false,
                  value -> count(((Date) value).toInstant().toEpochMilli(), ChronoUnit.MILLIS));
          case "io.debezium.time.Timestamp" ->
              timestamp(false, false, value -> count((Long) value, ChronoUnit.MILLIS));
          case "io.debezium.time.MicroTimestamp" ->
              timestamp(false, false, value -> count((Long) value, ChronoUnit.MICROS));
          case "io.debezium.time.NanoTimestamp" ->
              timestamp(false, true, value -> count((Long) value, ChronoUnit.NANOS));
          case "io.debezium.time.IsoTimestamp" -> timestamp(false, wide, ConnectTimeTypes::iso);
          case "io.debezium.time.ZonedTimestamp" -> timestamp(true, wide, ConnectTimeTypes::iso);
          case "io.debezium.time.StructuredTimestamp" ->
              timestamp(false, wide, ConnectTimeTypes::structured);
          case "io.debezium.time.StructuredZonedTimestamp" ->
              timestamp(true, wide, ConnectTimeTypes::structured);
          case "org.apache.kafka.connect.data.Time" ->
              text(value -> clock(((Date) value).toInstant().toEpochMilli() * 1_000_000));
          case "io.debezium.time.Time" -> text(value -> clock((Integer) value * 1_000_000L));
          case "io.debezium.time.MicroTime" -> text(value -> clock((Long) value * 1000));
          case "io.debezium.time.NanoTime" -> text(value -> clock((Long) value));
          case "io.debezium.time.IsoTime" -> text(value -> ((String) value).replace("Z", ""));
          case "io.debezium.time.StructuredTime", "io.debezium.time.StructuredZonedTime" ->
              text(value -> structuredTime((Struct) value));
          case "io.debezium.time.MicroDuration" -> text(value -> duration(value, 6));
          case "io.debezium.time.NanoDuration" -> text(value -> duration(value, 9));
          case "io.debezium.time.StructuredDuration" ->
              text(value -> structuredDuration((Struct) value));
          default -> null;
        });
  }

  private static ConnectType date(InstantReader reader) {
    return type(
        Types.DateType.get(),
        reader,
        time -> Math.toIntExact(Math.floorDiv(time.getEpochSecond(), SECONDS_PER_DAY)));
  }

  /** One that is {@code wide}, with digits below a microsecond, is text so as to keep them all. */
  private static ConnectType timestamp(boolean zoned, boolean wide, InstantReader reader) {
    if (wide) {
      DateTimeFormatter format =
          zoned ? DateTimeFormatter.ISO_OFFSET_DATE_TIME : DateTimeFormatter.ISO_LOCAL_DATE_TIME;
      return type(
          Types.StringType.get(), reader, time -> format.format(time.atOffset(ZoneOffset.UTC)));
    }
    return type(
        zoned ? Types.TimestampType.withZone() : Types.TimestampType.withoutZone(),
        reader,
        time ->
            time.getNano() % 1000 != 0
                ? new RejectedValue(
                    time.toString(), "a timestamp cannot hold less than a microsecond")
                : Math.addExact(
                    Math.multiplyExact(time.getEpochSecond(), 1_000_000), time.getNano() / 1000));
  }

  private static ConnectType type(
      Type iceberg, InstantReader reader, Function<Instant, Object> writer) {
    return new ConnectType(
        iceberg,
        (value, key) -> {
          try {
            Instant time = reader.read(value);
            boolean last = Instant.MAX.equals(time) || INFINITY.equals(time);
            if (last || Instant.MIN.equals(time) || MINUS_INFINITY.equals(time)) {
              return key
                  ? new RejectedValue(
                      last ? "infinity" : "-infinity", "a key cannot hold an infinite date or time")
                  : writer.apply(last ? LAST : FIRST);
            }
            return time == null ? null : writer.apply(time);
          } catch (DateTimeException | ArithmeticException e) {
            return new RejectedValue(
                value instanceof Struct struct
                    ? ConnectValueText.members(struct)
                    : value.toString(),
                "it is no date or time that Iceberg can hold");
          }
        });
  }

  private static Instant day(long day) {
    if (day >= INFINITE_DAY || day <= MINUS_INFINITE_DAY) {
      return day > 0 || day == OLD_INFINITE_DAY ? Instant.MAX : Instant.MIN;
    }
    return Instant.ofEpochSecond(day * SECONDS_PER_DAY);
  }

  private static Instant count(long count, ChronoUnit unit) {
    if (count >= INFINITE_TIME || count <= MINUS_INFINITE_TIME) {
      return count > 0 ? Instant.MAX : Instant.MIN;
    }
    return Instant.EPOCH.plus(count, unit);
  }

  private static Instant isoDate(String text) {
    return text.endsWith("infinity")
        ? iso(text)
        : day(LocalDate.parse(text, DateTimeFormatter.ISO_DATE).toEpochDay());
  }

  private static Instant iso(Object value) {
    return switch ((String) value) {
      case "infinity" -> Instant.MAX;
      case "-infinity" -> Instant.MIN;
      default -> OffsetDateTime.parse((String) value).toInstant();
    };
  }

  private static @Nullable Instant structured(Object value) {
    Struct time = (Struct) value;
    if (field(time, "specialValue") instanceof String special) {
      return switch (special) {
        case "POSITIVE_INFINITY" -> Instant.MAX;
        case "NEGATIVE_INFINITY" -> Instant.MIN;
        default -> throw new DateTimeException(special);
      };
    }
    if (part(time, "year") == 0 && part(time, "month") == 0 && part(time, "day") == 0) {
      return null;
    }
    return LocalDateTime.of(
            part(time, "year"),
            part(time, "month"),
            part(time, "day"),
            part(time, "hour"),
            part(time, "minute"),
            part(time, "second"),
            part(time, "nanos"))
        .toInstant(ZoneOffset.ofTotalSeconds(part(time, "offsetSeconds")));
  }

  private static String structuredTime(Struct time) {
    long seconds = part(time, "hour") * 3600L + part(time, "minute") * 60L + part(time, "second");
    return clock(seconds * NANOS_PER_SECOND + part(time, "nanos"))
        + (field(time, "offsetSeconds") instanceof Integer offset
            ? ZoneOffset.ofTotalSeconds(offset).getId()
            : "");
  }

  private static String structuredDuration(Struct span) {
    BigDecimal seconds =
        BigDecimal.valueOf(whole(span, "seconds")).add(BigDecimal.valueOf(whole(span, "nanos"), 9));
    return String.format(
        Locale.ROOT,
        "P%dY%dM%dDT%dH%dM%sS",
        whole(span, "years"),
        whole(span, "months"),
        whole(span, "days"),
        whole(span, "hours"),
        whole(span, "minutes"),
        seconds.stripTrailingZeros().toPlainString());
  }

  /** It may be negative or pass 24 hours, as MySQL's TIME can. */
  private static String clock(long nanos) {
    long seconds = Math.abs(nanos) / NANOS_PER_SECOND;
    BigDecimal rest = BigDecimal.valueOf(Math.abs(nanos) % NANOS_PER_SECOND, 9);
    String fraction = rest.stripTrailingZeros().toPlainString().substring(1);
    String time = pair(seconds / 3600) + ":" + pair(seconds / 60 % 60) + ":" + pair(seconds % 60);
    return (nanos < 0 ? "-" : "") + time + fraction;
  }

  private static String pair(long number) {
    return number < 10 ? "0" + number : Long.toString(number);
  }

  private static String duration(Object count, int places) {
    BigDecimal seconds = new BigDecimal(ConnectValueText.number(count)).movePointLeft(places);
    return "PT" + seconds.stripTrailingZeros().toPlainString() + "S";
  }

  private static int part(Struct struct, String name) {
    return Math.toIntExact(whole(struct, name));
  }

  private static long whole(Struct struct, String name) {
    return field(struct, name) instanceof Number number ? number.longValue() : 0;
  }
}
