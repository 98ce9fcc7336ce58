package io.icewake.mysql.catalog;

import static io.icewake.mysql.connection.MysqlSql.identifier;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.types.BinaryLabel;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Finds the true labels of an enum or a set. The catalog has a question mark for each character
 * that takes four bytes, such as an emoji, and on MariaDB for a binary label's bytes that are no
 * text.
 *
 * @param table as SQL, like {@code column}
 */
record LabelResolver(Connection connection, String table, String column, MysqlType type) {
  private static final Pattern WIDE_CHARSETS =
      Pattern.compile("utf8mb4|utf16.*|utf32|gb18030|binary");

  /** A recursive query's later rows take the first one's types, which turns numbers into labels. */
  private static final String BY_TYPE =
      """
      WITH RECURSIVE icewake_labels (label, n) AS (
        SELECT %1$s.%2$s, 0 FROM (SELECT 1) icewake_row LEFT JOIN %1$s ON false
        UNION ALL SELECT %3$s, n + 1 FROM icewake_labels WHERE n < %4$s)
      SELECT label FROM icewake_labels WHERE n > 0 ORDER BY n
      """;

  private static final String BY_ROW =
      "SELECT CAST(%2$s AS UNSIGNED), %2$s FROM %1$s WHERE %3$s LIMIT 1";

  /** A column from the catalog, with as many true labels as can be found. */
  static ColumnDefinition resolve(
      Connection connection, TableName table, ColumnDefinition field, String charset)
      throws SQLException {
    List<String> listed = field.type().labels();
    if (listed.stream().noneMatch(label -> label.contains("?"))
        || !WIDE_CHARSETS.matcher(charset).matches()) {
      return field;
    }
    String column = identifier(field.name());
    LabelResolver finder = new LabelResolver(connection, identifier(table), column, field.type());
    List<String> labels = finder.byType(charset.equals("binary"));
    if (TableDefinition.masked(labels).equals(TableDefinition.masked(listed))) {
      return field.withLabels(labels, List.of());
    }
    // Older releases of MySQL lose the type in such a query, so only a row can show a label.
    labels = new ArrayList<>(listed);
    List<String> doubted = new ArrayList<>();
    for (int i = 0; i < labels.size(); i++) {
      Optional<String> found =
          listed.get(i).contains("?") ? finder.byRow(i) : Optional.of(listed.get(i));
      if (found.isPresent()) {
        labels.set(i, found.get());
      } else {
        doubted.add(listed.get(i));
      }
    }
    return field.withLabels(labels, doubted);
  }

  private List<String> byType(boolean binary) throws SQLException {
    String number = type.kind() == TypeKind.ENUM ? "n + 1" : "1 << n";
    return Queries.list(
        connection,
        BY_TYPE.formatted(table, column, number, type.labels().size()),
        row -> binary ? BinaryLabel.of(row.getBytes(1)) : String.valueOf(row.getString(1)));
  }

  private Optional<String> byRow(int index) throws SQLException {
    boolean isEnum = type.kind() == TypeKind.ENUM;
    String holds = isEnum ? column + " = " + (index + 1) : column + " & (1 << " + index + ")";
    Queries.RowReader<String> label =
        row -> {
          int earlier =
              Long.bitCount(Long.parseUnsignedLong(row.getString(1)) & ((1L << index) - 1));
          return isEnum ? row.getString(2) : row.getString(2).split(",", -1)[earlier];
        };
    return Queries.first(connection, BY_ROW.formatted(table, column, holds), label);
  }
}
