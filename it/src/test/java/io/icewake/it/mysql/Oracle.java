package io.icewake.it.mysql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.testing.MysqlDatabase;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Says what a mirror must hold by asking the server, with none of the product's conversions. */
final class Oracle {
  private final MysqlDatabase source;
  private final Product product;

  Oracle(MysqlDatabase source, Product product) {
    this.source = source;
    this.product = product;
  }

  List<String> tables() {
    return source.query("show tables").stream().map(row -> row.get(0)).toList();
  }

  Rows mirrored(String table) {
    return product.mirror().rows(source.name() + "." + table);
  }

  void assertMirrored(Collection<String> tables) {
    tables.forEach(table -> assertThat(difference(table)).as(table).isEmpty());
  }

  void awaitMirrored(Command daemon, Collection<String> tables) {
    for (String table : tables) {
      try {
        daemon.await(
            table,
            () ->
                product.mirror().find(source.name() + "." + table).isPresent()
                    && difference(table).isEmpty());
      } catch (AssertionError e) {
        throw new AssertionError(table + ": " + difference(table), e);
      }
    }
  }

  private String difference(String table) {
    return difference(table, mirrored(table), (type, value) -> value);
  }

  /** Compares the rows that Spark or Trino gave, in that engine's spelling. */
  String difference(String table, Rows fromEngine) {
    return difference(table, fromEngine, Oracle::respelt);
  }

  private String difference(String table, Rows mirror, BinaryOperator<String> spelling) {
    List<List<String>> columns =
        source.query(
            """
            select column_name, data_type, numeric_precision from information_schema.columns
            where table_schema = database() and table_name = '%s' order by ordinal_position"""
                .formatted(table));
    List<String> names = columns.stream().map(column -> column.get(0)).toList();
    if (!Set.copyOf(names).equals(Set.copyOf(mirror.columns()))) {
      return "the columns are " + mirror.columns() + ", not " + names;
    }
    String select = columns.stream().map(Oracle::expression).collect(joining(", "));
    Map<List<String>, Integer> surplus = new LinkedHashMap<>();
    for (List<String> row : source.query("select %s from `%s`".formatted(select, table))) {
      surplus.merge(each(columns, row, Oracle::text), -1, Integer::sum);
    }
    mirror
        .select(names.toArray(String[]::new))
        .values()
        .forEach(row -> surplus.merge(each(columns, row, spelling), 1, Integer::sum));
    surplus.values().removeIf(count -> count == 0);
    if (surplus.isEmpty()) {
      return "";
    }
    List<String> odd = surplus.keySet().iterator().next();
    List<String> nearest =
        surplus.keySet().stream()
            .skip(1)
            .min(Comparator.comparing(other -> contrast(columns, odd, other).size()))
            .orElse(Collections.nCopies(odd.size(), "absent"));
    return surplus.size() + " rows differ, such as in " + contrast(columns, odd, nearest);
  }

  private static List<String> each(
      List<List<String>> columns, List<String> row, BinaryOperator<String> ofTypeAndValue) {
    return IntStream.range(0, row.size())
        .mapToObj(
            i ->
                row.get(i) == null ? null : ofTypeAndValue.apply(columns.get(i).get(1), row.get(i)))
        .toList();
  }

  /** Readers spell the same value in different ways. */
  private static String respelt(String type, String value) {
    return switch (type) {
      case "float" -> Float.valueOf(value).toString();
      case "double" -> Double.valueOf(value).toString();
      case "datetime" -> LocalDateTime.parse(value.replace(' ', 'T')).toString();
      case "timestamp" -> OffsetDateTime.parse(value).toString();
      default -> value;
    };
  }

  private static List<String> contrast(
      List<List<String>> columns, List<String> one, List<String> other) {
    return IntStream.range(0, one.size())
        .filter(i -> !Objects.equals(one.get(i), other.get(i)))
        .mapToObj(
            i -> "%s: %.200s against %.200s".formatted(columns.get(i), one.get(i), other.get(i)))
        .toList();
  }

  private static String expression(List<String> column) {
    String name = "`" + column.get(0).replace("`", "``") + "`";
    return (switch (column.get(1)) {
          case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "year" ->
              "concat(%s + 0)";
          case "float", "double" -> "%s * 1e0";
          case "bit" -> "lpad(bin(%s), " + column.get(2) + ", '0')";
          case "binary",
              "varbinary",
              "tinyblob",
              "blob",
              "mediumblob",
              "longblob",
              "point",
              "geometry" ->
              "concat('\\\\x', lower(hex(%s)))";
          case "vector" -> "lower(hex(%s))";
          default -> "convert(%s using utf8mb4)";
        })
        .formatted(name);
  }

  private static String text(String type, String value) {
    if (type.matches("date|datetime|timestamp") && value.matches("0000-00-00.*|.*-(00|02-30).*")) {
      return null;
    }
    return switch (type) {
      case "float" -> Float.toString((float) Double.parseDouble(value));
      case "double", "datetime" -> respelt(type, value);
      case "timestamp" -> respelt(type, value.replace(' ', 'T') + "Z");
      case "vector" -> {
        ByteBuffer in =
            ByteBuffer.wrap(HexFormat.of().parseHex(value)).order(ByteOrder.LITTLE_ENDIAN);
        yield Stream.generate(() -> "\"" + in.getFloat() + "\"")
            .limit(in.limit() / Float.BYTES)
            .collect(joining(",", "{", "}"));
      }
      default -> value;
    };
  }
}
