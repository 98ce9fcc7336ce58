package io.icewake.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One connection for quick statements, opened when first used and shared by threads in turn. It is
 * never opened again, since its locks and the server's identity would not carry over.
 */
public final class SharedConnection {
  private final Supplier<Connection> connect;
  private final BiFunction<String, SQLException, RuntimeException> failure;
  private @Nullable Connection connection;

  /** Something to do with a connection that is in autocommit, and is left so. */
  public interface Work<T> {
    T with(Connection connection) throws SQLException;
  }

  /**
   * Connects to nothing yet.
   *
   * @param failure says whose fault an error is, given what was being done
   */
  public SharedConnection(
      Supplier<Connection> connect, BiFunction<String, SQLException, RuntimeException> failure) {
    this.connect = connect;
    this.failure = failure;
  }

  /** Does the work; {@code doing} names it in the message of a failure. */
  public synchronized <T> T call(String doing, Work<T> work) {
    try {
      if (connection == null) {
        connection = connect.get();
      }
      return work.with(connection);
    } catch (SQLException e) {
      throw failure.apply(doing, e);
    }
  }
}
