package io.icewake.postgres.connection;

import io.icewake.jdbc.Queries;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** PostgreSQL's quoting and version. */
public final class PgSql {
  private PgSql() {}

  public static String identifier(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  public static String identifier(TableName name) {
    return identifier(name.schema()) + "." + identifier(name.table());
  }

  /** A string constant that means the same whatever {@code standard_conforming_strings} is. */
  public static String literal(String text) {
    String quoted = "'" + text.replace("'", "''") + "'";
    return text.contains("\\") ? "E" + quoted.replace("\\", "\\\\") : quoted;
  }

  /** One DO statement that runs some others, so that all of them fail if one does. */
  public static String doBlock(List<String> statements) {
    return "DO " + literal("BEGIN " + String.join("; ", statements) + "; END");
  }

  public static boolean isStandby(Connection connection) throws SQLException {
    return Queries.isTrue(connection, "SELECT pg_is_in_recovery()");
  }

  /** The server's major version, such as 18. */
  public static int version(Connection connection) throws SQLException {
    return connection.getMetaData().getDatabaseMajorVersion();
  }
}
