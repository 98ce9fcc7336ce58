package io.icewake.connect;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.io.NumberOutput;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** MongoDB's Extended JSON. Rows are stored under {@link #id}, so its text must never change. */
public final class ExtendedJson {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final List<String> NOT_FINITE = List.of("NaN", "Infinity", "-Infinity");
  private static final Pattern STRING_OR_NOT_FINITE =
      Pattern.compile("(?s)\"(?:[^\"\\\\]++|\\\\.)*+\"|(NaN|-?Infinity)");
  private static final BigDecimal LEAST_LONG = BigDecimal.valueOf(Long.MIN_VALUE);
  private static final BigDecimal GREATEST_LONG = BigDecimal.valueOf(Long.MAX_VALUE);

  private ExtendedJson() {}

  /**
   * A text that two ids share exactly if MongoDB takes them for the same. It compares numbers by
   * value, so 1, 1.0 and the decimal 1.00 are one id, while the double and the decimal 0.1 are two.
   */
  public static String id(String json) {
    try {
      return canonical(JSON.readTree(document(json)));
    } catch (JsonProcessingException | NumberFormatException e) {
      throw RecordErrorCode.RECORD_MALFORMED.exception("A document's id is not Extended JSON.", "");
    }
  }

  /** The connector prints a double that is not finite as a bare word, which is not JSON. */
  static String document(String json) {
    if (!json.contains("NaN") && !json.contains("Infinity")) {
      return json;
    }
    return STRING_OR_NOT_FINITE
        .matcher(json)
        .replaceAll(match -> match.start(1) < 0 ? "$0" : wrapped("\\$numberDouble", "$1"));
  }

  private static String canonical(JsonNode node) {
    if (node.isNumber()) {
      return number(node.isDouble() ? new BigDecimal(node.doubleValue()) : node.decimalValue());
    }
    if (node.isArray()) {
      StringJoiner elements = new StringJoiner(",", "[", "]");
      node.forEach(element -> elements.add(canonical(element)));
      return elements.toString();
    }
    if (!node.isObject() || node.isEmpty()) {
      return node.toString();
    }
    String first = node.fieldNames().next();
    String text = node.get(first).asText();
    return switch (first) {
      case "$numberInt", "$numberLong", "$numberDecimal", "$numberDouble" ->
          NOT_FINITE.contains(text)
              ? wrapped("$numberDouble", text)
              : number(
                  first.equals("$numberDouble")
                      ? new BigDecimal(Double.parseDouble(text))
                      : new BigDecimal(text));
      case "$symbol" -> node.get(first).toString();
      case "$date", "$oid" -> node.toString();
      default -> members(node);
    };
  }

  private static String members(JsonNode object) {
    StringJoiner members = new StringJoiner(",", "{", "}");
    for (Map.Entry<String, JsonNode> member : object.properties()) {
      members.add(
          JSON.getNodeFactory().textNode(member.getKey()) + ":" + canonical(member.getValue()));
    }
    return members.toString();
  }

  /** In the first of long, double and decimal that holds the value exactly. */
  private static String number(BigDecimal exact) {
    BigDecimal value = exact.stripTrailingZeros();
    if (value.scale() <= 0
        && value.compareTo(LEAST_LONG) >= 0
        && value.compareTo(GREATEST_LONG) <= 0) {
      return Long.toString(value.longValueExact());
    }
    double near = value.doubleValue();
    if (Double.isFinite(near) && new BigDecimal(near).compareTo(value) == 0) {
      // Java's own shortest form differs between its versions.
      return NumberOutput.toString(near, true);
    }
    return wrapped("$numberDecimal", value.toString());
  }

  private static String wrapped(String type, String text) {
    return "{\"" + type + "\":\"" + text + "\"}";
  }
}
