package io.icewake.mysql.connection;

import static java.util.Objects.requireNonNullElse;

import io.icewake.jdbc.Queries;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Small statements, and names as SQL. */
public final class MysqlSql {
  private MysqlSql() {}

  public static String identifier(String name) {
    return '`' + name.replace("`", "``") + '`';
  }

  public static String identifier(TableName table) {
    return identifier(table.schema()) + '.' + identifier(table.table());
  }

  /** Takes a table's metadata lock for the transaction, and fails unless all of it may be read. */
  public static void open(Connection connection, TableName table) throws SQLException {
    PacketReader.rows(connection, "SELECT * FROM " + identifier(table) + " LIMIT 0").next();
  }

  /** The first value of the first row; empty if that is null or there is none. */
  public static Optional<String> value(Connection connection, String sql, Object... values)
      throws SQLException {
    return Queries.first(connection, sql, row -> Optional.ofNullable(row.getString(1)), values)
        .flatMap(value -> value);
  }

  /** Each row's values as text, in which a null is empty. */
  public static List<List<String>> rows(Connection connection, String sql, Object... values)
      throws SQLException {
    Queries.RowReader<List<String>> texts =
        row -> {
          List<String> all = new ArrayList<>();
          for (int i = 1, width = row.getMetaData().getColumnCount(); i <= width; i++) {
            all.add(requireNonNullElse(row.getString(i), ""));
          }
          return all;
        };
    return Queries.list(connection, sql, texts, values);
  }

  /**
   * Those of some variables that this server has.
   *
   * @param kind what follows SHOW, such as {@code GLOBAL VARIABLES}
   * @param names in lower case
   */
  public static Map<String, String> show(Connection connection, String kind, String... names)
      throws SQLException {
    String sql = "SHOW %s WHERE Variable_name IN ('%s')".formatted(kind, String.join("','", names));
    Map<String, String> found = new HashMap<>();
    rows(connection, sql)
        .forEach(row -> found.put(row.get(0).toLowerCase(Locale.ROOT), row.get(1)));
    return found;
  }
}
