package io.icewake.it.harness;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.util.ByteBuffers;

/** What a reader returned. Each value is null, or text that PostgreSQL can parse. */
public record Rows(List<String> columns, List<List<String>> values) {
  static Rows of(List<String> columns, List<? extends List<?>> rows) {
    return new Rows(
        columns, rows.stream().map(row -> row.stream().map(Rows::text).toList()).toList());
  }

  /** The first value of the first row. */
  public String value() {
    return values.get(0).get(0);
  }

  public List<String> column(String name) {
    int index = indexOf(name);
    return values.stream().map(row -> row.get(index)).toList();
  }

  /** The rows that have this value in this column. */
  public Rows where(String column, String value) {
    int index = indexOf(column);
    return new Rows(columns, values.stream().filter(row -> value.equals(row.get(index))).toList());
  }

  public Rows select(String... names) {
    List<Integer> indexes = List.of(names).stream().map(this::indexOf).toList();
    return new Rows(
        List.of(names),
        values.stream().map(row -> indexes.stream().map(row::get).toList()).toList());
  }

  /** Falls back on any case, since Trino gives every name in lower case. */
  private int indexOf(String name) {
    return columns.contains(name)
        ? columns.indexOf(name)
        : IntStream.range(0, columns.size())
            .filter(index -> columns.get(index).equalsIgnoreCase(name))
            .findFirst()
            .orElseThrow(() -> new AssertionError("No column " + name + " among " + columns));
  }

  private static String text(Object value) {
    if (value instanceof List<?> list) {
      return list.stream().map(Rows::element).collect(joining(",", "{", "}"));
    } else if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream()
          .map(entry -> element(entry.getKey()) + "=>" + element(entry.getValue()))
          .collect(joining(","));
    } else if (value instanceof ByteBuffer bytes) {
      return "\\x" + HexFormat.of().formatHex(ByteBuffers.toByteArray(bytes));
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    }
    return value == null ? null : value.toString();
  }

  private static String element(Object value) {
    if (value instanceof List<?>) {
      return text(value);
    }
    return value == null ? "NULL" : '"' + text(value).replaceAll("[\\\\\"]", "\\\\$0") + '"';
  }
}
