package io.icewake.testing;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** One database of a test server. Every call opens its own connection, as the superuser. */
public record Database(PostgresServer server, String name) {
  /** The value of {@code source.url}, as the superuser. */
  public String url() {
    return url("postgres", server.password());
  }

  public String url(String user, String password) {
    return "postgresql://%s:%s@127.0.0.1:%d/%s".formatted(user, password, server.port(), name);
  }

  /** Holds neither user nor password. */
  public String jdbcUrl() {
    return "jdbc:postgresql://127.0.0.1:%d/%s".formatted(server.port(), name);
  }

  public Connection connect() throws SQLException {
    return server.connect(name);
  }

  /** Runs each argument as one transaction. An argument may hold several statements. */
  public void execute(String... transactions) {
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      for (String sql : transactions) {
        statement.execute(sql);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** The rows, with each value as the server's text or null. */
  public List<List<String>> query(String sql) {
    try (Connection connection = connect();
        Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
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
      throw new IllegalStateException(e);
    }
  }

  /** Dropping a database drops its slots, but is refused while one is in use. */
  public void drop() {
    server
        .database("postgres")
        .execute(
            "select pg_terminate_backend(pid, 30000) from pg_stat_activity where datname = '%s'"
                .formatted(name),
            "drop database if exists " + name + " with (force)");
  }

  /** The first value of the first row. */
  public String value(String sql) {
    return query(sql).get(0).get(0);
  }
}
