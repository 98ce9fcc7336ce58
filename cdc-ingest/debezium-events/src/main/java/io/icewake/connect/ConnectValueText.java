package io.icewake.connect;

import static io.icewake.connect.ChangeEnvelope.field;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.io.NumberOutput;
import com.fasterxml.jackson.databind.node.TextNode;
import io.icewake.source.RejectedValue;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** The text of values for which Iceberg has no type. */
final class ConnectValueText {
  private ConnectValueText() {}

  static String decimal(Struct value) {
    byte[] unscaled = array(requireNonNull(field(value, "value")));
    return new BigDecimal(new BigInteger(unscaled), value.getInt32("scale")).toPlainString();
  }

  static String bits(ByteBuffer littleEndian, int length) {
    BitSet bits = BitSet.valueOf(littleEndian);
    StringBuilder text = new StringBuilder();
    for (int i = Math.max(length, bits.length()) - 1; i >= 0; i--) {
      text.append(bits.get(i) ? '1' : '0');
    }
    return text.toString();
  }

  static String sparseVector(Struct value) {
    StringJoiner text = new StringJoiner(",", "{", "}/" + value.get("dimensions"));
    Map<Number, Object> elements = new TreeMap<>(value.getMap("vector"));
    elements.forEach((index, element) -> text.add(index + ":" + number(element)));
    return text.toString();
  }

  /** PostgreSQL's own figures as it prints them, and all else as well-known binary in hex. */
  static String geometry(Struct value) {
    if (field(value, "center") instanceof Struct center) {
      return "<" + numbers(center, "(", ")", "x", "y") + "," + number(value.get("radius")) + ">";
    }
    if (field(value, "a") != null) {
      return numbers(value, "{", "}", "a", "b", "c");
    }
    Object srid = field(value, "srid");
    Object binary = field(value, "wkb");
    if (binary == null || (srid == null && field(value, "x") != null)) {
      return numbers(value, "(", ")", "x", "y");
    }
    String hex = HexFormat.of().withUpperCase().formatHex(array(binary));
    // Well-known binary has the same line string for an open and a closed path.
    if (field(value, "extensions") instanceof Map<?, ?> more && "true".equals(more.get("closed"))) {
      return "CLOSED;" + hex;
    }
    return srid == null ? hex : "SRID=" + srid + ";" + hex;
  }

  /** Any value, with a map's entries in the order of their keys. */
  static String json(Schema schema, @Nullable Object value) {
    if (value == null) {
      return "null";
    }
    if (value instanceof List<?> list) {
      return list.stream()
          .map(element -> json(schema.valueSchema(), element))
          .collect(Collectors.joining(",", "[", "]"));
    }
    if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream()
          .map(
              entry -> {
                String key = json(schema.keySchema(), entry.getKey());
                return (key.startsWith("\"") ? key : quoted(key))
                    + ":"
                    + json(schema.valueSchema(), entry.getValue());
              })
          .sorted()
          .collect(Collectors.joining(",", "{", "}"));
    }
    return scalar(schema, value);
  }

  static String members(Struct struct) {
    StringJoiner members = new StringJoiner(",", "{", "}");
    for (Field member : struct.schema().fields()) {
      members.add(
          quoted(member.name()) + ":" + json(member.schema(), field(struct, member.name())));
    }
    return members.toString();
  }

  /** Java's own shortest form differs between its versions. */
  static String number(Object value) {
    if (value instanceof Float single) {
      return NumberOutput.toString(single, true);
    }
    return value instanceof Double wide ? NumberOutput.toString(wide, true) : value.toString();
  }

  private static String scalar(Schema schema, Object raw) {
    ConnectType type = ConnectTypes.of(schema);
    Object value = type.convert(raw, true);
    Type iceberg = type.iceberg();
    if (value instanceof RejectedValue rejected) {
      return quoted(rejected.original());
    }
    if (value == null) {
      return "null";
    }
    return switch (iceberg.typeId()) {
      case STRING ->
          type.equals(ConnectTypes.PLAIN_STRUCT) ? (String) value : quoted((String) value);
      case BINARY -> quoted(HexFormat.of().formatHex(array(value)));
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case DATE -> quoted(DateTimeUtil.daysToIsoDate((Integer) value));
      case TIMESTAMP ->
          quoted(
              ((Types.TimestampType) iceberg).shouldAdjustToUTC()
                  ? DateTimeUtil.microsToIsoTimestamptz((Long) value)
                  : DateTimeUtil.microsToIsoTimestamp((Long) value));
      case FLOAT, DOUBLE ->
          Double.isFinite(((Number) value).doubleValue()) ? number(value) : quoted(number(value));
      default -> value.toString();
    };
  }

  private static String numbers(Struct value, String open, String close, String... names) {
    StringJoiner text = new StringJoiner(",", open, close);
    for (String name : names) {
      text.add(number(value.get(name)));
    }
    return text.toString();
  }

  private static String quoted(String text) {
    return TextNode.valueOf(text).toString();
  }

  private static byte[] array(Object value) {
    return ByteBuffers.toByteArray(ConnectTypes.bytes(value));
  }
}
