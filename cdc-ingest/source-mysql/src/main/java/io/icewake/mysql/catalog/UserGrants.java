package io.icewake.mysql.catalog;

import static io.icewake.mysql.connection.MysqlSql.identifier;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.connection.MysqlSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The locks that the user may take. Trying would hold up the server's clients, so this reads SHOW
 * GRANTS, which has the active roles too.
 *
 * @param account as GRANT takes it
 */
public record UserGrants(String account, boolean mayLockServer, boolean mayLockTables) {
  private static final Pattern GRANT = Pattern.compile("(?s)GRANT (.*?) ON (.*)\\.\\* TO .*");

  public static UserGrants read(Connection connection, String database) throws SQLException {
    boolean server = false;
    boolean tables = false;
    for (String line : Queries.list(connection, "SHOW GRANTS", row -> row.getString(1))) {
      Matcher grant = GRANT.matcher(line);
      if (grant.matches()) {
        String scope = grant.group(2).replace("\\", "");
        boolean global = scope.equals("*");
        server |= global && grant.group(1).matches(".*(ALL PRIVILEGES|RELOAD|FLUSH_TABLES).*");
        tables |=
            (global || scope.contains("%") || scope.equalsIgnoreCase(identifier(database)))
                && grant.group(1).matches(".*(ALL PRIVILEGES|LOCK TABLES).*");
      }
    }
    String user = MysqlSql.value(connection, "SELECT CURRENT_USER()").orElse("@");
    int at = user.lastIndexOf('@');
    String account = identifier(user.substring(0, at)) + "@" + identifier(user.substring(at + 1));
    return new UserGrants(account, server, tables);
  }

  public boolean mayLock() {
    return mayLockServer || mayLockTables;
  }

  /** The statement that gives this user a privilege. */
  public String grant(String privilege, String on) {
    return "GRANT %s ON %s TO %s".formatted(privilege, on, account);
  }
}
