package io.icewake.rows;

import io.icewake.source.RejectedValue;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** A row's value as text. Hashed columns are stored by this text, so it must never change. */
public final class ValueText {
  private ValueText() {}

  public static String of(Object value, Type type) {
    if (value instanceof RejectedValue rejected) {
      return rejected.original();
    }
    return switch (type.typeId()) {
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case DATE -> DateTimeUtil.dateFromDays((Integer) value).toString();
      case TIMESTAMP -> timestamp((Long) value, (Types.TimestampType) type);
      case BINARY -> HexFormat.of().formatHex(ByteBuffers.toByteArray((ByteBuffer) value));
      // Java's own shortest form of a floating-point number differs between its versions.
      case FLOAT -> Float.toHexString((Float) value);
      case DOUBLE -> Double.toHexString((Double) value);
      case LIST -> list((List<?>) value, type.asListType().elementType());
      case MAP -> map((Map<?, ?>) value, type.asMapType());
      default -> value.toString();
    };
  }

  /** A row's key as a JSON object, or an empty one for a table with no key. */
  public static String key(@Nullable Object[] row, TableShape shape) {
    Map<String, @Nullable String> key = new HashMap<>();
    for (int index : shape.key()) {
      Column column = shape.columns().get(index);
      key.put(column.name(), orNull(row[index], column.type()));
    }
    return Json.write(key);
  }

  private static String timestamp(long micros, Types.TimestampType type) {
    return type.shouldAdjustToUTC()
        ? DateTimeUtil.microsToIsoTimestamptz(micros)
        : DateTimeUtil.microsToIsoTimestamp(micros);
  }

  private static String list(List<?> values, Type type) {
    List<@Nullable String> texts = new ArrayList<>(values.size());
    values.forEach(value -> texts.add(orNull(value, type)));
    return Json.write(texts);
  }

  private static String map(Map<?, ?> values, Types.MapType type) {
    Map<String, @Nullable String> texts = new HashMap<>();
    values.forEach(
        (key, value) -> texts.put(of(key, type.keyType()), orNull(value, type.valueType())));
    return Json.write(texts);
  }

  private static @Nullable String orNull(@Nullable Object value, Type type) {
    return value == null ? null : of(value, type);
  }
}
