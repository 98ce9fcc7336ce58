package io.icewake.testing;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** One database of a MySQL or MariaDB server. Every call opens its own connection, as root. */
public record MysqlDatabase(MysqlServer server, String name) {
  /** The value of {@code source.url}, as root. */
  public String url() {
    return url("root");
  }

  /** The same for a user, or for {@code user:password}. */
  public String url(String login) {
    return "%s://%s@127.0.0.1:%d/%s"
        .formatted(server.isMariadb() ? "mariadb" : "mysql", login, server.port(), name);
  }

  /** Creates a user who may read this database and the log, and gives {@link #url} for it. */
  public String urlOfReader(String... moreOnDatabase) {
    String account = name + "@'127.0.0.1'";
    execute(
        "create user " + account + " identified by 'secret'",
        "grant replication slave, replication client on *.* to " + account,
        "grant select on " + name + ".* to " + account);
    Stream.of(moreOnDatabase)
        .forEach(more -> execute("grant %s on %s.* to %s".formatted(more, name, account)));
    return url(name + ":secret");
  }

  public Connection connect() throws SQLException {
    return DriverManager.getConnection(
        "jdbc:mariadb://127.0.0.1:%d/%s?user=root&allowMultiQueries=true&permitRedirect=false"
            .formatted(server.port(), name));
  }

  /** Runs the arguments in one session. Each may hold several statements. */
  public void execute(String... statements) {
    try (Connection connection = connect()) {
      for (String sql : statements) {
        execute(connection, sql);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  public static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
    }
  }

  /** The rows in UTC, with each value as the server's text or null. */
  public List<List<String>> query(String sql) {
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      statement.execute("set time_zone = '+00:00'");
      ResultSet result = statement.executeQuery(sql);
      List<List<String>> rows = new ArrayList<>();
      while (result.next()) {
        List<String> row = new ArrayList<>();
        for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
          row.add(result.getString(column));
        }
        rows.add(row);
      }
      return rows;
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  /** The first value of the first row. */
  public String value(String sql) {
    return query(sql).get(0).get(0);
  }
}
