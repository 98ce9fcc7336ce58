package io.icewake.mysql.connection;

import io.icewake.jdbc.Queries;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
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

  /** The first value of the first row; empty if that is null or there is none. */
  public static Optional<String> value(Connection connection, String sql, Object... values)
      throws SQLException {
    return Queries.list(connection, sql, row -> Optional.ofNullable(row.getString(1)), values)
        .stream()
        .findFirst()
        .flatMap(value -> value);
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
    Queries.list(
            connection, sql, row -> Map.entry(row.getString(1), String.valueOf(row.getString(2))))
        .forEach(entry -> found.put(entry.getKey().toLowerCase(Locale.ROOT), entry.getValue()));
    return found;
  }
}
