package io.icewake.it.harness;

import static java.util.stream.Collectors.joining;

import io.icewake.testing.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Compares a reader's rows with a source table by value. The source parses what the reader gave and
 * prints both sides, so none of the product's conversions take part.
 */
public final class Comparison {
  /** Types come without their modifiers, so that a cast never rounds or cuts a wrong value. */
  private static final String COLUMNS =
      """
      select attname, quote_ident(attname), format_type(atttypid, -1) from pg_attribute
      where attrelid = ?::regclass and attnum > 0 and not attisdropped order by attnum""";

  private record Column(String name, String quoted, String type) {}

  private Comparison() {}

  /** Fails unless both have the same columns and the same rows, duplicates counted. */
  public static void assertSameRows(Database source, String table, Rows mirror) {
    String difference = difference(source, table, mirror);
    if (!difference.isEmpty()) {
      throw new AssertionError(difference);
    }
  }

  /** Says how the two differ, or is empty. The table's name is written as in SQL. */
  public static String difference(Database source, String table, Rows mirror) {
    try (Connection connection = source.connect()) {
      List<Column> columns =
          query(connection, COLUMNS, List.of(table)).stream()
              .map(row -> new Column(row.get(0), row.get(1), row.get(2)))
              .toList();
      List<String> names = columns.stream().map(Column::name).toList();
      if (names.size() != mirror.columns().size()
          || !names.stream()
              .allMatch(name -> mirror.columns().stream().anyMatch(name::equalsIgnoreCase))) {
        return "%s has the columns %s, its mirror %s".formatted(table, names, mirror.columns());
      }
      String fields =
          columns.stream().map(column -> printed(column, column.quoted())).collect(joining(", "));
      List<List<String>> rows = query(connection, "select " + fields + " from " + table, List.of());
      try {
        return difference(table, rows, parse(connection, columns, mirror));
      } catch (SQLException e) {
        // As while the mirror has not yet followed a change of type.
        return "%s cannot parse its mirror's values: %s".formatted(table, e.getMessage());
      }
    } catch (SQLException e) {
      throw new IllegalStateException("Cannot compare " + table, e);
    }
  }

  private static String difference(
      String table, List<List<String>> source, List<List<String>> mirror) {
    Map<List<String>, Integer> surplus = new LinkedHashMap<>();
    source.forEach(row -> surplus.merge(row, -1, Integer::sum));
    mirror.forEach(row -> surplus.merge(row, 1, Integer::sum));
    surplus.values().removeIf(count -> count == 0);
    return surplus.isEmpty()
        ? ""
        : "%s has %d rows, its mirror %d.%s%s"
            .formatted(
                table,
                source.size(),
                mirror.size(),
                examples(surplus, -1, "missing"),
                examples(surplus, 1, "too many"));
  }

  private static String examples(Map<List<String>, Integer> surplus, int sign, String label) {
    return surplus.entrySet().stream()
        .filter(entry -> Integer.signum(entry.getValue()) == sign)
        .limit(3)
        .map(entry -> "\n  %s: %.2000s".formatted(label, entry.getKey()))
        .collect(joining());
  }

  private static List<List<String>> parse(Connection connection, List<Column> columns, Rows mirror)
      throws SQLException {
    List<Object> arrays = new ArrayList<>();
    for (Column column : columns) {
      arrays.add(connection.createArrayOf("text", mirror.column(column.name()).toArray()));
    }
    String sql =
        "select %s from unnest(%s) as mirror(%s)"
            .formatted(
                columns.stream().map(Comparison::cast).collect(joining(", ")),
                String.join(", ", Collections.nCopies(columns.size(), "?")),
                columns.stream().map(Column::quoted).collect(joining(", ")));
    return query(connection, sql, arrays);
  }

  private static String cast(Column column) {
    String through = column.type().matches("(.*\\.)?vector") ? "::real[]" : "";
    // As text, so that padding in the mirror would show.
    String type = column.type().replaceFirst("^bpchar", "text");
    return printed(column, column.quoted() + through + "::" + type);
  }

  /** A value's text, without the padding of {@code char(n)} or a number's trailing zeros. */
  private static String printed(Column column, String value) {
    return switch (column.type()) {
      case "bpchar[]" -> value + "::text[]::text";
      case "numeric", "numeric[]" ->
          "regexp_replace(" + value + "::text, '(\\.\\d*[1-9])0+\\M|\\.0+\\M', '\\1', 'g')";
      default -> value + "::text";
    };
  }

  private static List<List<String>> query(Connection connection, String sql, List<?> parameters)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int index = 0; index < parameters.size(); index++) {
        statement.setObject(index + 1, parameters.get(index));
      }
      ResultSet result = statement.executeQuery();
      List<List<String>> rows = new ArrayList<>();
      while (result.next()) {
        List<String> row = new ArrayList<>();
        for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
          row.add(result.getString(column));
        }
        rows.add(row);
      }
      return rows;
    }
  }
}
