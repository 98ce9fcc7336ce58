package io.icewake.mysql.catalog;

import io.icewake.mysql.connection.MysqlSql;
import io.icewake.source.TableName;
import java.sql.Connection;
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
    boolean partitioned,
    List<ListedColumn> columns,
    Map<String, List<String>> indexes) {
  private static final String TABLES =
      """
      SELECT table_schema, table_name, table_type, engine, table_collation, table_rows, create_options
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
    for (List<String> row : MysqlSql.rows(connection, TABLES.formatted(filter), values)) {
      tables.put(row.get(1), table(row));
    }
    for (List<String> row : MysqlSql.rows(connection, COLUMNS.formatted(filter), values)) {
      Optional.ofNullable(tables.get(row.get(0))).ifPresent(one -> one.columns.add(column(row)));
    }
    for (List<String> part : MysqlSql.rows(connection, INDEXES.formatted(filter), values)) {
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

  private static TableListing table(List<String> row) {
    TableName name = new TableName(row.get(0), row.get(1));
    long rows = row.get(5).isEmpty() ? 0 : Long.parseLong(row.get(5));
    return new TableListing(
        name,
        row.get(2),
        row.get(3),
        row.get(4),
        rows,
        row.get(6).contains("partitioned"),
        new ArrayList<>(),
        new LinkedHashMap<>());
  }

  private static ListedColumn column(List<String> row) {
    boolean nullable = row.get(4).equals("YES");
    String extra = row.get(5).toUpperCase(Locale.ROOT);
    boolean readable = row.get(6).contains("select");
    return new ListedColumn(
        row.get(1), row.get(2), row.get(3), nullable, extra, readable, row.get(7));
  }
}
