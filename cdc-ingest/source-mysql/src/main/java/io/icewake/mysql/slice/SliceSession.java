package io.icewake.mysql.slice;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection.Work;
import io.icewake.mysql.connection.MysqlConnections;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * The one connection on which a source reads slices. A failure ends it, and the next call opens
 * another.
 */
public final class SliceSession {
  /** Ends a transaction, whatever the server's {@code completion_type}. */
  static final String END = "ROLLBACK AND NO CHAIN NO RELEASE";

  private static final int PING_SECONDS = 5;

  private final MysqlConnections connections;
  private @Nullable Connection kept;

  /** Does not connect yet. */
  public SliceSession(MysqlConnections connections) {
    this.connections = connections;
  }

  synchronized <T> T call(Work<T> work) throws SQLException {
    Connection connection = take();
    try {
      // Should this machine die within a transaction, the server frees its table soon.
      Queries.execute(
          connection, "SET lock_wait_timeout = 1, net_write_timeout = 30, wait_timeout = 30");
      T result = work.with(connection);
      Queries.execute(connection, "SET wait_timeout = 86400");
      kept = connection;
      return result;
    } finally {
      if (kept == null) {
        connections.abort(connection);
      }
    }
  }

  private Connection take() throws SQLException {
    Connection connection = kept;
    kept = null;
    if (connection != null) {
      if (connection.isValid(PING_SECONDS)) {
        return connection;
      }
      connections.abort(connection);
    }
    return connections.open();
  }
}
