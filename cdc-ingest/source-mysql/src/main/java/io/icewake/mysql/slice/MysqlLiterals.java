package io.icewake.mysql.slice;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;

/**
 * Writes a column's values as SQL that the server compares with the column as it would a stored
 * value. A literal is hexadecimal or has matched a pattern, so no value can become syntax.
 */
public final class MysqlLiterals {
  private static final Pattern NUMBER = Pattern.compile("-?\\d{1,65}(\\.\\d{1,38})?");
  private static final Pattern TIME = Pattern.compile("-?\\d{2,3}:[0-5]\\d:[0-5]\\d(\\.\\d{1,6})?");
  private static final Pattern MOMENT =
      Pattern.compile("(?!0000)\\d{4}-\\d\\d-\\d\\d( \\d\\d:\\d\\d:\\d\\d(\\.\\d{1,6})?)?");
  private static final Pattern UUID = Pattern.compile("[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}");
  private static final DateTimeFormatter DATETIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT);

  /** In each of these, different bytes can stand for one Unicode character. */
  private static final Set<String> AMBIGUOUS_CHARSETS =
      Set.of("armscii8", "big5", "cp932", "eucjpms", "sjis", "tis620", "ujis");

  private MysqlLiterals() {}

  /** Whether the server orders the values that Iceberg can hold just as Iceberg does. */
  static boolean ordersAsIceberg(MysqlType type) {
    return switch (type.kind()) {
      case INTEGER, YEAR, DATE, DATETIME, TIMESTAMP, BINARY, VARBINARY -> true;
      case DECIMAL -> type.size() <= 38;
      default -> false;
    };
  }

  /** Whether {@link #ofValue} serves the values of a type. */
  static boolean servesValues(MysqlType type) {
    return switch (type.kind()) {
      case CHAR, VARCHAR, TEXT -> !AMBIGUOUS_CHARSETS.contains(type.charset());
      default -> servesFields(type);
    };
  }

  /** Whether {@link #ofField} serves the values of a type. */
  static boolean servesFields(MysqlType type) {
    return switch (type.kind()) {
      case FLOAT, DOUBLE, SET, JSON, GEOMETRY, VECTOR -> false;
      default -> true;
    };
  }

  /** A literal that equals every stored value which is mirrored as this one, if there is such. */
  static Optional<String> ofValue(ColumnDefinition column, Object value) {
    MysqlType type = column.type();
    if (!servesValues(type)) {
      return Optional.empty();
    }
    if (value instanceof ByteBuffer bytes) {
      return ofField(type, ByteBuffers.toByteArray(bytes));
    }
    String text = value instanceof BigDecimal number ? number.toPlainString() : value.toString();
    return switch (type.kind()) {
      case DATE -> ofText(type, LocalDate.ofEpochDay(((Number) value).longValue()).toString());
      case DATETIME, TIMESTAMP -> ofText(type, moment(((Number) value).longValue()));
      case CHAR, VARCHAR, TEXT -> Optional.of("_utf8mb4 " + hex(text.getBytes(UTF_8)));
      case ENUM -> label(column, text);
      case BIT -> text.matches("[01]{1,64}") ? bits(text) : Optional.empty();
      case UUID -> quoted(text, UUID.matcher(text).matches());
      case INET4, INET6 -> quoted(text, text.matches("[0-9a-f:.]{2,45}"));
      default -> ofText(type, text);
    };
  }

  /**
   * A literal for a value as a query sent it, unless the server would not compare with that, as
   * with a date such as 2024-02-30.
   *
   * @param field from {@link io.icewake.mysql.types.TextProtocolValues#expression}
   */
  public static Optional<String> ofField(MysqlType type, byte[] field) {
    return switch (type.kind()) {
      case CHAR, VARCHAR, TEXT ->
          type.charset().equals("ascii") && !new String(field, ISO_8859_1).matches("\\p{ASCII}*")
              ? Optional.empty()
              : Optional.of("_" + type.charset() + " " + hex(field));
      case BINARY -> Optional.of(hex(field)).filter(any -> field.length == type.size());
      case VARBINARY -> Optional.of(hex(field)).filter(any -> field.length <= type.size());
      case UUID, INET4, INET6 -> Optional.of(hex(field));
      case BIT -> Optional.of(new BigInteger(1, field).toString());
      default -> ofText(type, new String(field, ISO_8859_1));
    };
  }

  /** Microseconds since the epoch, as the server prints them. */
  public static String moment(long micros) {
    return DATETIME.format(DateTimeUtil.timestampFromMicros(micros));
  }

  /** A condition that is true for a day of the calendar, and false for a null or any other date. */
  static String isCalendarDay(String column) {
    return "COALESCE(MONTH(%1$s) > 0 AND DAY(%1$s) BETWEEN 1 AND DAY(LAST_DAY(%1$s)), false)"
        .formatted(column);
  }

  static boolean hasDate(MysqlType type) {
    return Set.of(TypeKind.DATE, TypeKind.DATETIME, TypeKind.TIMESTAMP).contains(type.kind());
  }

  private static Optional<String> ofText(MysqlType type, String text) {
    return switch (type.kind()) {
      case INTEGER, DECIMAL -> Optional.of(text).filter(NUMBER.asMatchPredicate());
      // The server would take a year of two digits for one of four.
      case YEAR -> Optional.of(text).filter(year -> year.matches("0+|[1-9]\\d{3}"));
      case ENUM -> Optional.of(text).filter(number -> number.matches("[1-9]\\d{0,4}"));
      case TIME -> quoted(text, TIME.matcher(text).matches()).map("TIME"::concat);
      case DATE, DATETIME, TIMESTAMP -> quoted(text, isMoment(text));
      default -> Optional.empty();
    };
  }

  private static boolean isMoment(String text) {
    try {
      return MOMENT.matcher(text).matches() && LocalDate.parse(text.substring(0, 10)).getYear() > 0;
    } catch (DateTimeParseException e) {
      return false;
    }
  }

  /** The empty text is also what an enum holds in place of a value that it has refused. */
  private static Optional<String> label(ColumnDefinition column, String label) {
    List<String> labels = column.type().labels();
    int index = labels.indexOf(label);
    return index < 0 || index != labels.lastIndexOf(label) || label.isEmpty()
        ? Optional.empty()
        : Optional.of(Integer.toString(index + 1));
  }

  private static Optional<String> bits(String digits) {
    return Optional.of(Long.toUnsignedString(Long.parseUnsignedLong(digits, 2)));
  }

  private static Optional<String> quoted(String text, boolean safe) {
    return safe ? Optional.of("'" + text + "'") : Optional.empty();
  }

  private static String hex(byte[] bytes) {
    return "x'" + HexFormat.of().formatHex(bytes) + "'";
  }
}
