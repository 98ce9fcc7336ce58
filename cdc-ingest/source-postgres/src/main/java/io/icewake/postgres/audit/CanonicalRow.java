package io.icewake.postgres.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.slice.PgLiterals;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * One form of a row, made by the server from its values and here from a mirror's. Any thread may
 * use it.
 *
 * <p>It is PostgreSQL's binary form of a record: the number of fields, and then the type, the
 * length and the bytes of each. So no two rows share one, and no float or time need be printed.
 * Each value is first brought to one of a few types, losing just what the mirror loses. An array is
 * two fields: its bounds, and its elements as records of one field.
 *
 * @see <a href="https://github.com/postgres/postgres/blob/master/src/backend/utils/adt/rowtypes.c">
 *     record_send</a>
 */
final class CanonicalRow {
  private static final int DAYS_TO_2000 = 10_957;
  private static final long MICROS_TO_2000 = DAYS_TO_2000 * 86_400_000_000L;
  private static final Comparator<byte[]> HSTORE_ORDER =
      Comparator.<byte[]>comparingInt(key -> key.length).thenComparing(Arrays::compareUnsigned);

  private final List<PgType> types = new ArrayList<>();
  private final String sql;
  private final int fields;

  CanonicalRow(PostgresDetails table, List<Integer> columns) {
    StringJoiner record = new StringJoiner(", ", "record_send(ROW(", "))");
    for (int number : columns) {
      PgAttribute column = table.columns().find(number).orElseThrow();
      PgType type = table.stored().type(column);
      String name = PgSql.identifier(column.name());
      if (type.kind() == Kind.VECTOR) {
        type = PgType.of(Kind.FLOAT).array(",");
        name += "::float4[]";
      }
      boolean isText = column.baseOid() == Oid.TEXT || column.baseOid() == Oid.VARCHAR;
      record.add(
          type.dimensions() > 0
              ? arraySql(name, type)
              : isText ? name + "::text" : valueSql(name, type));
      types.add(type);
    }
    sql = record.toString();
    fields = types.stream().mapToInt(type -> type.dimensions() == 0 ? 1 : 2).sum();
  }

  /** An expression over the table's columns, of the type {@code bytea}. */
  String sql() {
    return sql;
  }

  /** The first 64 bits of a form's SHA-256, as an {@code int8}. */
  static String hashSql(String form) {
    return "('x' || encode(substr(sha256(%s), 1, 8), 'hex'))::bit(64)::int8".formatted(form);
  }

  long hash(@Nullable Object[] values) {
    ByteArrayOutputStream record = new ByteArrayOutputStream();
    record.writeBytes(bytesOf(fields));
    for (int i = 0; i < values.length; i++) {
      PgType type = types.get(i);
      if (type.dimensions() == 0) {
        writeValue(record, type.kind(), values[i]);
      } else {
        writeArray(record, type.kind(), (List<?>) values[i]);
      }
    }
    try {
      MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
      return ByteBuffer.wrap(sha256.digest(record.toByteArray())).getLong();
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  /** In a FROM clause, unnest would spread a composite element over several columns. */
  private static String arraySql(String array, PgType type) {
    return ("array_dims(%1$s), CASE WHEN %1$s IS NOT NULL THEN (SELECT coalesce(string_agg("
            + "record_send(ROW(%2$s)), ''), '') FROM (SELECT unnest(%1$s) AS element) e) END")
        .formatted(array, valueSql("e.element", type));
  }

  /** A decimal's NaN is null in the mirror, and a float's NaN has several binary forms. */
  private static String valueSql(String value, PgType type) {
    return switch (type.kind()) {
      case BOOLEAN -> value + "::bool";
      case INT, LONG -> value + "::int8";
      case FLOAT, DOUBLE ->
          "CASE WHEN %1$s = 'NaN' THEN 'NaN' ELSE %1$s::float8 END".formatted(value);
      case DECIMAL, NUMERIC -> "trim_scale(nullif(%s::numeric, 'NaN'))::text".formatted(value);
      case NUMERIC_KEY -> "trim_scale(" + value + ")::text";
      case MONEY -> value + "::money";
      case DATE, TIMESTAMP, TIMESTAMPTZ -> PgLiterals.clamped(value, type);
      case BINARY -> value + "::bytea";
      case CHAR -> value + "::text";
      // Unlike a cast, concat prints a value as COPY does.
      case TEXT, HSTORE, VECTOR ->
          "CASE WHEN num_nulls(%1$s) = 0 THEN concat(%1$s) END".formatted(value);
    };
  }

  private static void writeArray(ByteArrayOutputStream record, Kind kind, @Nullable List<?> list) {
    StringBuilder bounds = new StringBuilder();
    for (Object level = list; level instanceof List<?> one && !one.isEmpty(); level = one.get(0)) {
      bounds.append("[1:").append(one.size()).append(']');
    }
    writeValue(record, Kind.TEXT, bounds.isEmpty() ? null : bounds);
    ByteArrayOutputStream elements = new ByteArrayOutputStream();
    if (list != null) {
      writeElements(elements, kind, list);
    }
    writeValue(record, Kind.BINARY, list == null ? null : ByteBuffer.wrap(elements.toByteArray()));
  }

  private static void writeElements(ByteArrayOutputStream elements, Kind kind, List<?> list) {
    for (Object element : list) {
      if (element instanceof List<?> inner) {
        writeElements(elements, kind, inner);
      } else {
        elements.writeBytes(bytesOf(1));
        writeValue(elements, kind, element);
      }
    }
  }

  private static void writeValue(ByteArrayOutputStream record, Kind kind, @Nullable Object value) {
    record.writeBytes(bytesOf(oid(kind)));
    if (value == null) {
      record.writeBytes(bytesOf(-1));
      return;
    }
    byte[] bytes = binary(kind, value);
    record.writeBytes(bytesOf(bytes.length));
    record.writeBytes(bytes);
  }

  private static int oid(Kind kind) {
    return switch (kind) {
      case BOOLEAN -> Oid.BOOL;
      case INT, LONG -> Oid.INT8;
      case FLOAT, DOUBLE -> Oid.FLOAT8;
      case MONEY -> Oid.MONEY;
      case DATE -> Oid.DATE;
      case TIMESTAMP -> Oid.TIMESTAMP;
      case TIMESTAMPTZ -> Oid.TIMESTAMPTZ;
      case BINARY -> Oid.BYTEA;
      case DECIMAL, NUMERIC, NUMERIC_KEY, CHAR, TEXT, HSTORE, VECTOR -> Oid.TEXT;
    };
  }

  private static byte[] binary(Kind kind, Object value) {
    return switch (kind) {
      case BOOLEAN -> new byte[] {(byte) ((Boolean) value ? 1 : 0)};
      case INT, LONG -> bytesOf(((Number) value).longValue());
      case FLOAT, DOUBLE -> bytesOf(Double.doubleToLongBits(((Number) value).doubleValue()));
      case DECIMAL, NUMERIC -> utf8(((BigDecimal) value).stripTrailingZeros().toPlainString());
      case MONEY -> bytesOf(((BigDecimal) value).unscaledValue().longValue());
      case DATE -> bytesOf((Integer) value - DAYS_TO_2000);
      case TIMESTAMP, TIMESTAMPTZ -> bytesOf((Long) value - MICROS_TO_2000);
      case BINARY -> {
        ByteBuffer buffer = ((ByteBuffer) value).duplicate();
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(bytes);
        yield bytes;
      }
      case HSTORE -> utf8(hstore((Map<?, ?>) value));
      case NUMERIC_KEY, CHAR, TEXT, VECTOR -> utf8(value);
    };
  }

  /** As the server prints it. */
  private static String hstore(Map<?, ?> entries) {
    return entries.entrySet().stream()
        .sorted(Comparator.comparing(entry -> utf8(entry.getKey()), HSTORE_ORDER))
        .map(entry -> quoted(entry.getKey()) + "=>" + quoted(entry.getValue()))
        .collect(Collectors.joining(", "));
  }

  private static String quoted(@Nullable Object text) {
    return text == null
        ? "NULL"
        : '"' + text.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }

  private static byte[] utf8(Object text) {
    return text.toString().getBytes(UTF_8);
  }

  private static byte[] bytesOf(int number) {
    return ByteBuffer.allocate(Integer.BYTES).putInt(number).array();
  }

  private static byte[] bytesOf(long number) {
    return ByteBuffer.allocate(Long.BYTES).putLong(number).array();
  }
}
