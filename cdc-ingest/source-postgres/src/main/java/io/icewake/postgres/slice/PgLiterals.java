package io.icewake.postgres.slice;

import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A mirror's values as the text that PostgreSQL reads, which undoes their conversion. */
public final class PgLiterals {
  private static final long MICROS_PER_DAY = 86_400_000_000L;
  private static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();
  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();
  private static final long EARLIEST_DAY = LocalDate.of(-4713, 11, 24).toEpochDay();
  private static final long LATEST_DAY = LocalDate.of(5_874_897, 12, 31).toEpochDay();
  private static final Pattern UUID = Pattern.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");

  private PgLiterals() {}

  /** SQL for a date or a time as a mirror has it, with an infinity clamped. */
  public static String clamped(String expression, PgType type) {
    String last = type.kind() == Kind.DATE ? "9999-12-31" : "9999-12-31 23:59:59.999999";
    return "(CASE %1$s WHEN 'infinity' THEN '%2$s' WHEN '-infinity' THEN '0001-01-01' ELSE %1$s::%3$s END)"
        .formatted(expression, last, type.kind());
  }

  static boolean exist(PgType type) {
    Kind kind = type.kind();
    return type.dimensions() == 0
        && kind != Kind.MONEY
        && kind != Kind.HSTORE
        && kind != Kind.VECTOR;
  }

  /** Empty for a value that a column of this type cannot have. */
  static Optional<String> text(PgType type, Object value) {
    boolean integer = value instanceof Integer || value instanceof Long;
    return Optional.ofNullable(
        switch (type.kind()) {
          case BOOLEAN -> value instanceof Boolean ? value.toString() : null;
          case INT, LONG -> integer ? value.toString() : null;
          case FLOAT -> value instanceof Float ? value.toString() : null;
          case DOUBLE -> value instanceof Number real ? Double.toString(real.doubleValue()) : null;
          case DECIMAL, NUMERIC -> value instanceof BigDecimal exact ? exact.toPlainString() : null;
          case DATE -> value instanceof Integer day ? date(day, "") : null;
          case TIMESTAMP, TIMESTAMPTZ -> value instanceof Long micros ? timestamp(micros) : null;
          case BINARY -> value instanceof ByteBuffer bytes ? hex(bytes) : null;
          case TEXT, CHAR, NUMERIC_KEY -> value instanceof CharSequence ? value.toString() : null;
          case MONEY, HSTORE, VECTOR -> null;
        });
  }

  /** Whether text is a UUID as PostgreSQL prints it. */
  static boolean isUuid(String text) {
    return UUID.matcher(text).matches();
  }

  /** Whether an infinity compares with this value in one way, and once clamped in another. */
  static boolean reachesLimit(PgType type, Object value) {
    long unit = unitsPerDay(type);
    return unit != 0
        && value instanceof Number time
        && (time.longValue() <= FIRST_DAY * unit || time.longValue() >= (LAST_DAY + 1) * unit - 1);
  }

  static Optional<String> infinityClampedTo(PgType type, Object value) {
    long unit = unitsPerDay(type);
    if (unit == 0 || !(value instanceof Number time)) {
      return Optional.empty();
    }
    if (time.longValue() == FIRST_DAY * unit) {
      return Optional.of("-infinity");
    }
    return Optional.of("infinity").filter(last -> time.longValue() == (LAST_DAY + 1) * unit - 1);
  }

  private static long unitsPerDay(PgType type) {
    return switch (type.kind()) {
      case DATE -> 1;
      case TIMESTAMP, TIMESTAMPTZ -> MICROS_PER_DAY;
      default -> 0;
    };
  }

  /** A column with no time zone ignores the offset. */
  private static @Nullable String timestamp(long micros) {
    LocalTime time = LocalTime.ofNanoOfDay(Math.floorMod(micros, MICROS_PER_DAY) * 1000);
    return date(
        Math.floorDiv(micros, MICROS_PER_DAY),
        String.format(Locale.ROOT, " %tT.%06d+00", time, Math.floorMod(micros, 1_000_000)));
  }

  private static @Nullable String date(long day, String time) {
    if (day < EARLIEST_DAY || day > LATEST_DAY) {
      return null;
    }
    LocalDate date = LocalDate.ofEpochDay(day);
    int year = date.getYear();
    return String.format(
        Locale.ROOT,
        "%04d-%02d-%02d%s%s",
        year > 0 ? year : 1 - year,
        date.getMonthValue(),
        date.getDayOfMonth(),
        time,
        year > 0 ? "" : " BC");
  }

  private static String hex(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return "\\x" + HexFormat.of().formatHex(bytes);
  }
}
