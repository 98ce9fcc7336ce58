package io.icewake.plugin.database;

import io.icewake.embedded.FailureClassifier;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Connections with the connector's own driver, login and TLS settings, which all end together. */
public final class PluginConnections implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PluginConnections.class);
  private static final int TIMEOUT_MILLIS = 120_000;

  private final Supplier<Connection> driver;
  private final FailureClassifier failures;
  private final Set<Connection> open = ConcurrentHashMap.newKeySet();
  private volatile boolean closed;

  public PluginConnections(Supplier<Connection> driver, FailureClassifier failures) {
    this.driver = driver;
    this.failures = failures;
  }

  /** One that is opened when first used, and runs these statements first. */
  SharedConnection shared(String... setUp) {
    return new SharedConnection(() -> open(setUp), this::failure);
  }

  /** One in autocommit, on which a server that stops answering is an outage. */
  Connection open(String... setUp) {
    Connection connection = driver.get();
    open.add(connection);
    try {
      if (closed) {
        close();
      }
      connection.setNetworkTimeout(Runnable::run, TIMEOUT_MILLIS);
      connection.setAutoCommit(true);
      for (String statement : setUp) {
        Queries.execute(connection, statement);
      }
      return connection;
    } catch (SQLException e) {
      abort(connection);
      throw failure("open a session", e);
    }
  }

  /** A statement that the server does not accept is a fault of the set-up. All else may pass. */
  RuntimeException failure(String doing, SQLException cause) {
    String state = String.valueOf(cause.getSQLState());
    String text = "icewake could not %s over its driver: %s".formatted(doing, cause.getMessage());
    // SQL Server's driver has no standard state for a missing permission.
    boolean refused = state.startsWith("42") || text.contains("permission was denied");
    return failures.classify(new SQLException(text, state), !refused);
  }

  /** Ends one, and fails any statement under way on it. */
  void abort(Connection connection) {
    open.remove(connection);
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      LOG.debug("A connection had ended already");
    }
  }

  @Override
  public void close() {
    closed = true;
    open.forEach(this::abort);
  }
}
