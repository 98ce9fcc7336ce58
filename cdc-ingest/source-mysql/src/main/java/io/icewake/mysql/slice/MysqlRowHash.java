package io.icewake.mysql.slice;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.types.TypeKind;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/**
 * One hash of a row's mirrored values, in SQL and in Java: the first 64 bits of the SHA-256 of a
 * canonical text.
 *
 * <p>That text has a comma after each value, and {@code N} for a null. A short string follows its
 * length. A long one is replaced by its own SHA-256, since the server's CONCAT gives null past
 * {@code max_allowed_packet}. A floating-point number is its exponent and its mantissa, which takes
 * no printing of decimals; the two zeros count as one.
 */
record MysqlRowHash(List<ColumnDefinition> columns) {
  private static final int MANTISSA_BITS = 52;

  /** The logarithm may be off by a little, and powers of two are exact. */
  private static final String EXPONENT =
      "(LEAST(ROUND(LOG2(ABS(%1$s))), 1023) - (ABS(%1$s) < POW(2, LEAST(ROUND(LOG2(ABS(%1$s))), 1023))))";

  private static final String FLOATING =
      "IF(%1$s = 0, '0', CONCAT(CAST(%2$s AS SIGNED), ':', CAST(%1$s / POW(2, %2$s) * POW(2, 52) AS SIGNED)))";

  /** The list of a query for the number of rows, the sum of their hashes, and about their size. */
  String aggregates() {
    String text =
        columns.stream()
            .map(column -> ", IFNULL(CAST(%s AS BINARY), 'N'), ','".formatted(canonical(column)))
            .collect(joining("", "CONCAT(_binary ''", ")"));
    String size = columns.stream().map(MysqlRowHash::size).collect(joining("", "8", ""));
    return "COUNT(*), IFNULL(SUM(CAST(CONV(LEFT(SHA2(%s, 256), 16), 16, 10) AS UNSIGNED)), 0), IFNULL(SUM(%s), 0)"
        .formatted(text, size);
  }

  long hash(@Nullable Object[] values) {
    StringBuilder text = new StringBuilder();
    MessageDigest digest = sha256();
    for (int i = 0; i < values.length; i++) {
      Object value = values[i];
      text.append(value == null ? "N" : canonical(columns.get(i), value, digest)).append(',');
    }
    return ByteBuffer.wrap(digest.digest(text.toString().getBytes(UTF_8))).getLong();
  }

  static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every Java runtime has SHA-256", e);
    }
  }

  private static String canonical(ColumnDefinition column) {
    String name = MysqlSql.identifier(column.name());
    String day = MysqlLiterals.isCalendarDay(name);
    return switch (column.type().kind()) {
      // The sum has no ZEROFILL.
      case INTEGER, YEAR, DECIMAL -> name + " + 0";
      case FLOAT, DOUBLE -> {
        String number = "(" + name + " * 1e0)";
        yield FLOATING.formatted(number, EXPONENT.formatted(number));
      }
      case DATE -> "IF(%s, DATEDIFF(%s, '1970-01-01'), NULL)".formatted(day, name);
      case DATETIME, TIMESTAMP ->
          "IF(%s, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', %s), NULL)".formatted(day, name);
      case BIT -> "LPAD(BIN(%s + 0), %d, '0')".formatted(name, column.type().size());
      case TIME, UUID, INET4, INET6 -> "CONVERT(%s USING ascii)".formatted(name);
      case CHAR, VARCHAR, ENUM, SET ->
          "CONCAT(CHAR_LENGTH(%1$s), ':', %1$s)".formatted("CONVERT(" + name + " USING utf8mb4)");
      case TEXT, JSON -> "SHA2(CONVERT(%s USING utf8mb4), 256)".formatted(name);
      case BINARY -> "HEX(%s)".formatted(name);
      case VARBINARY -> "SHA2(%s, 256)".formatted(name);
      case GEOMETRY, VECTOR -> "SHA2(CONVERT(%s USING binary), 256)".formatted(name);
    };
  }

  private static String canonical(ColumnDefinition column, Object value, MessageDigest digest) {
    if (value instanceof ByteBuffer bytes) {
      if (column.type().kind() == TypeKind.BINARY) {
        return HexFormat.of().withUpperCase().formatHex(ByteBuffers.toByteArray(bytes));
      }
      digest.update(bytes.duplicate());
      return HexFormat.of().formatHex(digest.digest());
    }
    if (value instanceof List<?> floats) {
      ByteBuffer bytes = ByteBuffer.allocate(Float.BYTES * floats.size());
      bytes.order(ByteOrder.LITTLE_ENDIAN);
      floats.forEach(number -> bytes.putFloat(((Number) number).floatValue()));
      return canonical(column, bytes.flip(), digest);
    }
    String text = value instanceof BigDecimal number ? number.toPlainString() : value.toString();
    return switch (column.type().kind()) {
      case FLOAT, DOUBLE -> value instanceof Number number ? floating(number.doubleValue()) : text;
      case CHAR, VARCHAR, ENUM, SET -> text.codePointCount(0, text.length()) + ":" + text;
      case TEXT, JSON -> HexFormat.of().formatHex(digest.digest(text.getBytes(UTF_8)));
      default -> text;
    };
  }

  private static String floating(double number) {
    if (number == 0) {
      return "0";
    }
    int exponent =
        Math.abs(number) >= Double.MIN_NORMAL
            ? Math.getExponent(number)
            : Math.getExponent(Math.scalb(number, MANTISSA_BITS)) - MANTISSA_BITS;
    return exponent + ":" + (long) Math.scalb(number, MANTISSA_BITS - exponent);
  }

  private static String size(ColumnDefinition column) {
    String name = MysqlSql.identifier(column.name());
    return switch (column.type().kind()) {
      case CHAR, VARCHAR, TEXT, BINARY, VARBINARY, GEOMETRY, VECTOR ->
          " + IFNULL(LENGTH(%s), 0)".formatted(name);
      case JSON -> " + IFNULL(JSON_STORAGE_SIZE(%s), 0)".formatted(name);
      default -> " + 8";
    };
  }
}
