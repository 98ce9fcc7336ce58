package io.icewake.mysql.ddl;

import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads dates and times in their usual forms, as a column with some digits of seconds has them. */
record TemporalLiterals(SessionSettings session, boolean mariadb) {
  private static final Pattern MOMENT =
      Pattern.compile(
          "([1-9]\\d{3})-(\\d\\d?)-(\\d\\d?)(?:[ T](\\d\\d?):(\\d\\d)(?::(\\d\\d)(?:\\.(\\d{1,6}))?)?)?");
  private static final Pattern TIME =
      Pattern.compile("(-?)(\\d{1,3}):([0-5]\\d)(?::([0-5]\\d)(?:\\.(\\d{1,6}))?)?");
  private static final long MICROS = 1_000_000;
  private static final long LONGEST_TIME = (839 * 3600 - 1) * MICROS;
  private static final int LAST_YEAR = 9999;

  static boolean isZeroDate(DdlLiteral literal) {
    return !literal.isBinary() && literal.text().matches("0|0000-00-00( 00:00:00(\\.0{1,6})?)?");
  }

  /** A day of the calendar and a time on it, with all its digits. */
  static Optional<LocalDateTime> moment(DdlLiteral literal) {
    Matcher parts = MOMENT.matcher(literal.text());
    if (!parts.matches()) {
      return Optional.empty();
    }
    try {
      LocalDate day = LocalDate.of(number(parts, 1), number(parts, 2), number(parts, 3));
      int nanos = 1000 * micros(parts.group(7));
      return Optional.of(day.atTime(number(parts, 4), number(parts, 5), number(parts, 6), nanos));
    } catch (DateTimeException e) {
      return Optional.empty();
    }
  }

  /** The Iceberg value in a DATE, DATETIME or TIMESTAMP column. */
  Optional<Object> stored(LocalDateTime moment, MysqlType type) {
    if (type.kind() == TypeKind.DATE) {
      return moment.toLocalTime().equals(LocalTime.MIDNIGHT)
          ? Optional.of((int) moment.toLocalDate().toEpochDay())
          : Optional.empty();
    }
    boolean zoned = type.kind() == TypeKind.TIMESTAMP;
    Optional<ZoneOffset> offset = zoned ? session.offset() : Optional.of(ZoneOffset.UTC);
    long fraction = rounded(moment.get(ChronoField.MICRO_OF_SECOND), type.scale());
    return offset
        .map(zone -> moment.toEpochSecond(zone) * MICROS + fraction)
        .filter(micros -> fraction < MICROS || moment.getYear() < LAST_YEAR)
        .filter(micros -> !zoned || (micros >= MICROS && micros < Integer.MAX_VALUE * MICROS))
        .map(Object.class::cast);
  }

  /** The text of a TIME column. */
  Optional<Object> time(DdlLiteral literal, int digits) {
    boolean zero = !literal.isBinary() && literal.text().equals("0");
    Matcher parts = TIME.matcher(zero ? "0:00" : literal.text());
    if (!parts.matches()) {
      return Optional.empty();
    }
    long fraction = micros(parts.group(5));
    long kept = rounded(fraction, digits);
    long micros = MysqlConverter.micros(number(parts, 2), number(parts, 3), number(parts, 4), kept);
    boolean negative = !parts.group(1).isEmpty();
    return micros > LONGEST_TIME || (negative && (kept != fraction || micros == 0))
        ? Optional.empty()
        : Optional.of(MysqlConverter.time(negative ? -micros : micros, digits));
  }

  private long rounded(long micros, int digits) {
    long unit = Math.round(Math.pow(10, 6 - digits));
    return (micros + (session.roundsFractions(mariadb) ? unit / 2 : 0)) / unit * unit;
  }

  private static int number(Matcher parts, int group) {
    return parts.group(group) == null ? 0 : Integer.parseInt(parts.group(group));
  }

  private static int micros(@Nullable String fraction) {
    return fraction == null ? 0 : Integer.parseInt((fraction + "00000").substring(0, 6));
  }
}
