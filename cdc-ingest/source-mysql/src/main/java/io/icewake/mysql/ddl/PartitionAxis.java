package io.icewake.mysql.ddl;

import static io.icewake.mysql.ddl.PartitionParser.DAY_SECONDS;
import static io.icewake.mysql.ddl.PartitionParser.EPOCH_DAY;

import io.icewake.mysql.types.TypeKind;
import io.icewake.writer.Slice;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One column by which a table is partitioned, through a function that never falls. It turns the
 * partitions' values into the mirror's, and throws {@link UnsupportedDdlException} where it cannot.
 */
record PartitionAxis(ColumnDefinition column, String function, boolean inKey) {
  private static final BigInteger MICROS = BigInteger.valueOf(1_000_000);
  private static final BigInteger DAY = BigInteger.valueOf(DAY_SECONDS);

  /** The server's year 0 has no leap day, and begins with day 1. */
  private static final BigInteger FIRST_MARCH = BigInteger.valueOf(60 * DAY_SECONDS);

  private static final BigInteger LAST_YEAR = BigInteger.valueOf(10_000);

  boolean isText() {
    return column.type().kind().isCharOrVarchar();
  }

  /** The mirror has null for a zero date too, and for a day that the calendar lacks. */
  boolean hasFalseNulls() {
    return !inKey && column.type().kind().name().matches("DATE.*|TIMESTAMP");
  }

  Slice nulls() {
    return hasFalseNulls() || (column.nullable() && !inKey)
        ? new Slice.Values(List.of(column.id()), Set.of(Collections.singletonList(null)))
        : Slice.none();
  }

  /** The rows from one bound up to another, but for nulls. {@code NULL} is below all others. */
  Slice between(String lower, String upper) {
    if (lower.equals(MysqlPartitioning.MAXVALUE)) {
      return Slice.none();
    }
    BigInteger from = lower.equals(MysqlPartitioning.NULL) ? least() : start(lower).max(least());
    BigInteger until = upper.equals(MysqlPartitioning.MAXVALUE) ? end() : start(upper).min(end());
    if (from.compareTo(until) >= 0) {
      return Slice.none();
    }
    return new Slice.Range(
        List.of(column.id()),
        from.equals(least()) ? List.of() : List.of(stored(from)),
        until.equals(end()) ? List.of() : List.of(stored(until)));
  }

  /** The rows for which the function gives a value. */
  Slice giving(String value) {
    return value.equals(MysqlPartitioning.NULL)
        ? nulls()
        : between(value, integer(value).add(BigInteger.ONE).toString());
  }

  /** A value of the column itself, as the mirror has it. */
  @Nullable Object mirrored(String value) {
    if (value.equals(MysqlPartitioning.NULL)) {
      return null;
    }
    if (isText()) {
      // The catalog has a question mark for a character that it cannot show.
      String text = value.substring(1);
      UnsupportedDdlException.throwIf(
          !value.startsWith("'")
              || text.endsWith(" ")
              || text.contains("?")
              || !DdlLiteral.holds(column.type().charset(), text));
      return text;
    }
    BigInteger number = start(value);
    UnsupportedDdlException.throwIf(number.compareTo(least()) < 0 || number.compareTo(end()) >= 0);
    return stored(number);
  }

  /** The least number, day or microsecond for which the function gives at least a value. */
  private BigInteger start(String value) {
    TypeKind kind = column.type().kind();
    boolean isDate = kind == TypeKind.DATE || kind == TypeKind.DATETIME;
    if (function.isEmpty()) {
      UnsupportedDdlException.throwIf(!isDate && kind != TypeKind.INTEGER && kind != TypeKind.YEAR);
      return isDate ? date(value) : integer(value);
    }
    boolean isUnix = function.equals("UNIX_TIMESTAMP");
    UnsupportedDdlException.throwIf(isUnix ? kind != TypeKind.TIMESTAMP : !isDate);
    BigInteger number = integer(value);
    BigInteger seconds =
        switch (function) {
          case "TO_DAYS" -> sinceEpoch(number.multiply(DAY));
          case "TO_SECONDS" -> sinceEpoch(number);
          case "YEAR" -> {
            int year = number.max(BigInteger.ZERO).min(LAST_YEAR).intValue();
            yield BigInteger.valueOf(LocalDate.of(year, 1, 1).toEpochDay()).multiply(DAY);
          }
          default -> number;
        };
    return kind == TypeKind.DATE
        ? new BigDecimal(seconds).divide(new BigDecimal(DAY), RoundingMode.CEILING).toBigInteger()
        : seconds.multiply(MICROS);
  }

  private static BigInteger sinceEpoch(BigInteger seconds) {
    long days = seconds.compareTo(FIRST_MARCH) < 0 ? EPOCH_DAY + 1 : EPOCH_DAY;
    return seconds.subtract(BigInteger.valueOf(days).multiply(DAY));
  }

  private BigInteger date(String value) {
    LocalDateTime moment =
        TemporalLiterals.moment(new DdlLiteral(DdlLiteral.Kind.STRING, value.substring(1)))
            .filter(one -> one.get(ChronoField.MICRO_OF_SECOND) == 0)
            .orElseThrow(UnsupportedDdlException::new);
    if (column.type().kind() == TypeKind.DATETIME) {
      return BigInteger.valueOf(moment.toEpochSecond(ZoneOffset.UTC)).multiply(MICROS);
    }
    UnsupportedDdlException.throwIf(!moment.toLocalTime().equals(LocalTime.MIDNIGHT));
    return BigInteger.valueOf(moment.toLocalDate().toEpochDay());
  }

  /** The server may wrap a negative bound of an unsigned column around. */
  private BigInteger integer(String value) {
    UnsupportedDdlException.throwIf(!value.matches(column.type().unsigned() ? "\\d+" : "-?\\d+"));
    return new BigInteger(value);
  }

  /** The Iceberg type holds the numbers from this up to {@link #end}. */
  private BigInteger least() {
    return end().negate();
  }

  private BigInteger end() {
    return BigInteger.ONE.shiftLeft(
        switch (column.type().iceberg().typeId()) {
          case INTEGER, DATE -> Integer.SIZE - 1;
          case DECIMAL -> Long.SIZE;
          default -> Long.SIZE - 1;
        });
  }

  private Object stored(BigInteger number) {
    return switch (column.type().iceberg().typeId()) {
      case INTEGER, DATE -> Integer.valueOf(number.intValueExact());
      case DECIMAL -> new BigDecimal(number);
      default -> Long.valueOf(number.longValueExact());
    };
  }
}
