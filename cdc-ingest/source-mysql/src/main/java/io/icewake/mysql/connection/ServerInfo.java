package io.icewake.mysql.connection;

import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a server is, which only a restart can change.
 *
 * @param release such as 80033 for 8.0.33
 * @param id MySQL's {@code server_uuid}, or MariaDB's {@code server_id}
 * @param foldsNames whether the case of table names does not count
 * @param runsInUtc whether the time zone {@code SYSTEM} is UTC
 */
public record ServerInfo(
    boolean isMariadb, int release, String id, boolean foldsNames, boolean runsInUtc) {
  private static final Pattern VERSION = Pattern.compile("(\\d+)\\.(\\d+)\\.(\\d+)");

  static ServerInfo of(Connection connection) throws SQLException {
    Map<String, String> variables =
        MysqlSql.show(
            connection,
            "GLOBAL VARIABLES",
            "version",
            "server_uuid",
            "server_id",
            "system_time_zone",
            "lower_case_table_names");
    String version = variables.getOrDefault("version", "");
    Matcher parts = VERSION.matcher(version);
    int release = 0;
    if (parts.lookingAt()) {
      for (int part = 1; part <= 3; part++) {
        release = 100 * release + Integer.parseInt(parts.group(part));
      }
    }
    return new ServerInfo(
        version.contains("MariaDB"),
        release,
        variables.getOrDefault("server_uuid", variables.getOrDefault("server_id", "")),
        !"0".equals(variables.get("lower_case_table_names")),
        "UTC".equals(variables.get("system_time_zone")));
  }

  /** A table's or database's name in the form in which two can be compared. */
  public String fold(String name) {
    return foldsNames ? name.toLowerCase(Locale.ROOT) : name;
  }

  public TableName fold(TableName name) {
    return new TableName(fold(name.schema()), fold(name.table()));
  }

  @Override
  public String toString() {
    return "%s %d.%d.%d"
        .formatted(
            isMariadb ? "MariaDB" : "MySQL", release / 10000, release / 100 % 100, release % 100);
  }
}
