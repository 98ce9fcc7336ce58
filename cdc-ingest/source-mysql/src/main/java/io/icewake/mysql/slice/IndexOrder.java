package io.icewake.mysql.slice;

import static java.util.stream.Collectors.joining;

import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.GenerationKind;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.types.TypeKind;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The order of a unique index, and the SQL that walks along it.
 *
 * @param parts its leading columns, as far as the server can seek in them by literals
 * @param unique whether those are all its columns
 */
public record IndexOrder(String name, List<Part> parts, boolean unique) {
  /** What a table with no such index has. */
  public static final IndexOrder NONE = new IndexOrder("", List.of(), false);

  private static final String PARTS =
      """
      SELECT column_name, collation,
        sub_part IS NULL AND nullable = '' AND index_type = 'BTREE' AND %s
      FROM information_schema.statistics
      WHERE table_schema = ? AND table_name = ? AND index_name = ? AND non_unique = 0
      ORDER BY seq_in_index
      """;

  /**
   * One column of an index.
   *
   * @param collation of text; else empty
   */
  public record Part(ColumnDefinition column, boolean descending, String collation) {
    public String sql() {
      return MysqlSql.identifier(column.name());
    }

    /** The values that the index has after a literal, or else before it. */
    public String beyond(String literal, boolean after, boolean inclusive) {
      boolean greater = after != descending;
      if (column.type().kind() != TypeKind.ENUM) {
        return sql() + (greater ? " >" : " <") + (inclusive ? "= " : " ") + literal;
      }
      // The server seeks in an enum only by equality.
      int bound = Integer.parseInt(literal);
      String numbers =
          IntStream.rangeClosed(0, column.type().labels().size())
              .filter(number -> number == bound ? inclusive : number > bound == greater)
              .mapToObj(Integer::toString)
              .collect(joining(", "));
      return numbers.isEmpty() ? "false" : sql() + " IN (" + numbers + ")";
    }
  }

  /** The primary key, in whose order InnoDB stores the rows, or else the index of the key. */
  public static IndexOrder clustered(Connection connection, ServerInfo server, SourceTable table)
      throws SQLException {
    TableDefinition definition = MysqlTableDetails.of(table).definition();
    if (definition.keyIndex().isEmpty()) {
      return NONE;
    }
    IndexOrder primary =
        read(connection, server, table.name(), definition, TableDefinition.PRIMARY);
    return primary.equals(NONE)
        ? read(connection, server, table.name(), definition, definition.keyIndex())
        : primary;
  }

  /** Reads an index of a table whose definition the caller holds still. */
  static IndexOrder read(
      Connection connection,
      ServerInfo server,
      TableName table,
      TableDefinition definition,
      String index)
      throws SQLException {
    String sql = PARTS.formatted(server.isMariadb() ? "ignored = 'NO'" : "is_visible = 'YES'");
    List<Part> parts = new ArrayList<>();
    for (List<String> row : MysqlSql.rows(connection, sql, table.schema(), table.table(), index)) {
      ColumnDefinition column = definition.find(row.get(0)).orElse(null);
      // All current rows of a versioned table have the same end.
      if (definition.versioned()
          && (column == null || column.generation() == GenerationKind.ROW_END)) {
        continue;
      }
      if (column == null || !row.get(2).equals("1") || !isSeekable(column)) {
        return new IndexOrder(index, parts, false);
      }
      String collation = collation(connection, table, column);
      // MariaDB orders such an index by the padded values, and compares the stripped ones.
      if (column.type().kind() == TypeKind.CHAR && collation.contains("nopad")) {
        return new IndexOrder(index, parts, false);
      }
      parts.add(new Part(column, row.get(1).equals("D"), collation));
    }
    return parts.isEmpty() ? NONE : new IndexOrder(index, parts, true);
  }

  /**
   * The tuples that come after one, or else before it, in a form from which the server makes ranges
   * of the index. It makes none from a comparison of rows.
   *
   * @param literals for some leading parts, at least one
   */
  public static String beyond(
      List<Part> parts, List<String> literals, boolean after, boolean inclusive) {
    int last = literals.size() - 1;
    String condition = parts.get(last).beyond(literals.get(last), after, inclusive);
    for (int i = last - 1; i >= 0; i--) {
      Part part = parts.get(i);
      String literal = literals.get(i);
      condition =
          "(%s OR %s = %s AND %s)"
              .formatted(part.beyond(literal, after, false), part.sql(), literal, condition);
    }
    return condition;
  }

  /** The rows after one tuple, up to and with another. An empty tuple is no bound. */
  public String between(List<String> after, List<String> through) {
    return (after.isEmpty() ? "true" : beyond(parts, after, true, false))
        + (through.isEmpty() ? "" : " AND " + beyond(parts, through, false, true));
  }

  /** What follows FROM, so that the server takes this index whatever its statistics say. */
  public String from(TableName table) {
    return MysqlSql.identifier(table)
        + (parts.isEmpty() ? "" : " FORCE INDEX (" + MysqlSql.identifier(name) + ")");
  }

  public String orderBy(boolean backwards) {
    return parts.stream()
        .map(part -> part.sql() + (part.descending == backwards ? "" : " DESC"))
        .collect(joining(", ", " ORDER BY ", ""));
  }

  public List<ColumnDefinition> columns() {
    return parts.stream().map(Part::column).toList();
  }

  /** The literals for a tuple as a query sent it, if each of its values has one. */
  public Optional<List<String>> literals(List<byte[]> fields) {
    List<String> literals = new ArrayList<>();
    for (int i = 0; i < fields.size(); i++) {
      MysqlLiterals.ofField(parts.get(i).column.type(), fields.get(i)).ifPresent(literals::add);
    }
    return literals.size() == fields.size() ? Optional.of(literals) : Optional.empty();
  }

  private static boolean isSeekable(ColumnDefinition column) {
    return column.mirrored() && MysqlLiterals.servesFields(column.type());
  }

  private static String collation(Connection connection, TableName table, ColumnDefinition column)
      throws SQLException {
    if (column.type().charset().isEmpty()) {
      return "";
    }
    String sql =
        """
        SELECT collation_name FROM information_schema.columns
        WHERE table_schema = ? AND table_name = ? AND column_name = ?
        """;
    return MysqlSql.value(connection, sql, table.schema(), table.table(), column.name())
        .orElseThrow(() -> new SQLException("the catalog lacks the column " + column.name()));
  }
}
