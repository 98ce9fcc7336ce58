package io.icewake.mysql.catalog;

import static java.util.Objects.requireNonNullElse;

import io.icewake.jdbc.Queries;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One table's rows in {@code information_schema}.
 *
 * @param indexes the unique ones, each with its columns; the column of an expression is empty
 */
record TableListing(
    TableName name,
    String type,
    String engine,
    String collation,
    long rows,
    List<ListedColumn> columns,
    Map<String, List<String>> indexes) {
  private static final String TABLES =
      """
      SELECT table_schema, table_name, table_type, engine, table_collation, table_rows
      FROM information_schema.tables WHERE %s
        AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY table_name
      """;
  private static final String COLUMNS =
      """
      SELECT table_name, column_name, column_type, character_set_name, is_nullable, extra, privileges,
        generation_expression
      FROM information_schema.columns WHERE %s ORDER BY ordinal_position
      """;
  private static final String INDEXES =
      """
      SELECT table_name, index_name, column_name FROM information_schema.statistics
      WHERE %s AND non_unique = 0 ORDER BY index_name, seq_in_index
      """;

  /** One column's row. */
  record ListedColumn(
      String name,
      String type,
      String charset,
      boolean nullable,
      String extra,
      boolean readable,
      String expression) {}

  /** Lists the tables of the connection's database, or just one. */
  static List<TableListing> read(Connection connection, String database, @Nullable String only)
      throws SQLException {
    String filter = "table_schema = ?" + (only == null ? "" : " AND table_name = ?");
    Object[] values = only == null ? new Object[] {database} : new Object[] {database, only};
    Map<String, TableListing> tables = new LinkedHashMap<>();
    Queries.list(connection, TABLES.formatted(filter), TableListing::table, values)
        .forEach(table -> tables.put(table.name.table(), table));
    for (Map.Entry<String, ListedColumn> column :
        Queries.list(connection, COLUMNS.formatted(filter), TableListing::column, values)) {
      Optional.ofNullable(tables.get(column.getKey()))
          .ifPresent(table -> table.columns.add(column.getValue()));
    }
    Queries.RowReader<List<String>> texts =
        row -> List.of(text(row, 1), text(row, 2), text(row, 3));
    for (List<String> part : Queries.list(connection, INDEXES.formatted(filter), texts, values)) {
      TableListing table = tables.get(part.get(0));
      if (table != null) {
        table.indexes.computeIfAbsent(part.get(1), name -> new ArrayList<>()).add(part.get(2));
      }
    }
    return List.copyOf(tables.values());
  }

  /** Whether the server could open the table. */
  boolean isComplete() {
    return !columns.isEmpty() && !engine.isEmpty();
  }

  /** Whether a consistent snapshot covers it. */
  boolean isTransactional() {
    return engine.equalsIgnoreCase("InnoDB");
  }

  boolean isVersioned() {
    return type.equals("SYSTEM VERSIONED");
  }

  boolean isInMemory() {
    return engine.equalsIgnoreCase("MEMORY");
  }

  private static TableListing table(ResultSet row) throws SQLException {
    return new TableListing(
        new TableName(text(row, 1), text(row, 2)),
        text(row, 3),
        text(row, 4),
        text(row, 5),
        row.getLong(6),
        new ArrayList<>(),
        new LinkedHashMap<>());
  }

  private static Map.Entry<String, ListedColumn> column(ResultSet row) throws SQLException {
    return Map.entry(
        text(row, 1),
        new ListedColumn(
            text(row, 2),
            text(row, 3),
            text(row, 4),
            text(row, 5).equals("YES"),
            text(row, 6).toUpperCase(Locale.ROOT),
            text(row, 7).contains("select"),
            text(row, 8)));
  }

  private static String text(ResultSet row, int column) throws SQLException {
    return requireNonNullElse(row.getString(column), "");
  }
}
