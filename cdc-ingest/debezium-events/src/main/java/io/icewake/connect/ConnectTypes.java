package io.icewake.connect;

import static io.icewake.connect.ConnectType.plain;
import static io.icewake.connect.ConnectType.text;

import io.icewake.source.RejectedValue;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.types.Types;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** Chooses each column's type. A logical type that is not known counts as the type beneath it. */
final class ConnectTypes {
  static final ConnectType PLAIN_STRUCT = text(value -> ConnectValueText.members((Struct) value));

  private static final int MAX_DIGITS = 38;

  private ConnectTypes() {}

  static ConnectType of(Schema schema) {
    return switch (String.valueOf(schema.name())) {
      case Decimal.LOGICAL_NAME -> decimal(schema);
      case "io.debezium.data.VariableScaleDecimal" ->
          text(value -> ConnectValueText.decimal((Struct) value));
      case "io.debezium.data.Bits" -> {
        // The declared length of a varying string is only its limit.
        int length = sourceType(schema).equals("VARBIT") ? 1 : parameter(schema, "length", 1);
        yield text(
            value -> ConnectValueText.bits(bytes(value), length == Integer.MAX_VALUE ? 1 : length));
      }
      case "io.debezium.data.DoubleVector", "io.debezium.data.FloatVector" ->
          list(schema, plain(Types.FloatType.get(), value -> ((Number) value).floatValue()));
      case "io.debezium.data.SparseDoubleVector" ->
          text(value -> ConnectValueText.sparseVector((Struct) value));
      case "io.debezium.data.geometry.Geometry",
          "io.debezium.data.geometry.Geography",
          "io.debezium.data.geometry.Point",
          "io.debezium.data.geometry.Circle",
          "io.debezium.data.geometry.Line" ->
          text(value -> ConnectValueText.geometry((Struct) value));
      default -> ConnectTimeTypes.of(schema).orElseGet(() -> physical(schema));
    };
  }

  /** A view with a position of its own. */
  static ByteBuffer bytes(Object value) {
    return value instanceof ByteBuffer buffer ? buffer.slice() : ByteBuffer.wrap((byte[]) value);
  }

  static int parameter(Schema schema, String name, int otherwise) {
    String value = schema.parameters() == null ? null : schema.parameters().get(name);
    try {
      return value == null ? otherwise : Integer.parseInt(value);
    } catch (NumberFormatException e) {
      throw RecordErrorCode.RECORD_MALFORMED.exception(
          "The schema's parameter " + name + " is not a number.", "");
    }
  }

  /** Known only if the connector has {@code column.propagate.source.type}. */
  static String sourceType(Schema schema) {
    Map<String, String> parameters = schema.parameters() == null ? Map.of() : schema.parameters();
    return parameters.getOrDefault("__debezium.source.column.type", "").toUpperCase(Locale.ROOT);
  }

  /**
   * Debezium sends no default for an array, a map, a struct such as an unconstrained numeric,
   * {@code bytea}, {@code money}, {@code timetz} or {@code ltree}.
   */
  static boolean mayHaveDefault(Schema schema) {
    return schema.defaultValue() != null
        || !schema.type().isPrimitive()
        || switch (String.valueOf(schema.name())) {
          case Decimal.LOGICAL_NAME -> parameter(schema, "connect.decimal.precision", 0) == 0;
          case "io.debezium.time.ZonedTime", "io.debezium.data.Ltree" -> true;
          default -> schema.name() == null && schema.type() == Schema.Type.BYTES;
        };
  }

  private static ConnectType physical(Schema schema) {
    return switch (schema.type()) {
      case BOOLEAN -> plain(Types.BooleanType.get(), value -> value);
      case INT8, INT16, INT32 ->
          plain(Types.IntegerType.get(), value -> ((Number) value).intValue());
      case INT64 -> plain(Types.LongType.get(), value -> value);
      case FLOAT32 -> plain(Types.FloatType.get(), value -> value);
      case FLOAT64 -> plain(Types.DoubleType.get(), value -> value);
      case STRING -> text(value -> value);
      case BYTES -> plain(Types.BinaryType.get(), ConnectTypes::bytes);
      case ARRAY -> list(schema, primitive(schema.valueSchema()));
      case MAP -> map(schema);
      case STRUCT -> PLAIN_STRUCT;
    };
  }

  private static ConnectType primitive(Schema schema) {
    ConnectType type = of(schema);
    return type.iceberg().isPrimitiveType()
        ? type
        : text(value -> ConnectValueText.json(schema, value));
  }

  private static ConnectType decimal(Schema schema) {
    String source = sourceType(schema);
    int implied =
        source.equals("MONEY")
            ? 19
            : source.startsWith("BIGINT UNSIGNED") || source.equals("SERIAL") ? 20 : 0;
    int declared = parameter(schema, "connect.decimal.precision", implied);
    int declaredScale = parameter(schema, Decimal.SCALE_FIELD, 0);
    int scale = Math.max(declaredScale, 0);
    int digits = Math.max(declared - Math.min(declaredScale, 0), scale);
    if (declared <= 0 || digits > MAX_DIGITS) {
      return text(value -> ((BigDecimal) value).toPlainString());
    }
    return plain(
        Types.DecimalType.of(digits, scale), value -> fit((BigDecimal) value, digits, scale));
  }

  private static Object fit(BigDecimal value, int digits, int scale) {
    if (value.scale() > scale && value.stripTrailingZeros().scale() > scale) {
      return new RejectedValue(value.toPlainString(), "it has more decimal places than its column");
    }
    BigDecimal scaled = value.setScale(scale);
    return scaled.precision() > digits
        ? new RejectedValue(value.toPlainString(), "it has more digits than its column")
        : scaled;
  }

  private static ConnectType list(Schema schema, ConnectType element) {
    return new ConnectType(
        Types.ListType.ofOptional(1, element.iceberg()),
        (value, key) -> {
          List<@Nullable Object> converted = new ArrayList<>();
          for (Object next : (List<?>) value) {
            Object result = next == null ? null : element.convert(next, key);
            if (result instanceof RejectedValue rejected) {
              return new RejectedValue(ConnectValueText.json(schema, value), rejected.reason());
            }
            converted.add(result);
          }
          return converted;
        });
  }

  private static ConnectType map(Schema schema) {
    ConnectType keys = primitive(schema.keySchema());
    ConnectType values = primitive(schema.valueSchema());
    return new ConnectType(
        Types.MapType.ofOptional(1, 2, keys.iceberg(), values.iceberg()),
        (value, key) -> {
          Map<Object, @Nullable Object> converted = new LinkedHashMap<>();
          for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
            Object name = entry.getKey() == null ? null : keys.convert(entry.getKey(), true);
            Object result = entry.getValue() == null ? null : values.convert(entry.getValue(), key);
            if (name == null || name instanceof RejectedValue || result instanceof RejectedValue) {
              return new RejectedValue(
                  ConnectValueText.json(schema, value), "a map cannot hold one of its entries");
            }
            converted.put(name, result);
          }
          return converted;
        });
  }
}
