package io.icewake.mysql.connection;

import static io.icewake.failure.StandardErrorCode.SOURCE_CHANGED;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import io.icewake.config.SourceUrl;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.BatchingSocketFactory;
import io.icewake.jdbc.Queries;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.Driver;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens connections to one server, for any thread. All print values the same way, whatever the
 * defaults of the server or the JVM.
 */
public final class MysqlConnections implements AutoCloseable {
  static final String CONNECT = "connect";
  private static final Logger LOG = LoggerFactory.getLogger(MysqlConnections.class);
  private static final long ABORT_MILLIS = 1000;
  private static final String SESSION =
      """
      SET time_zone = '+00:00', sql_mode = '', autocommit = 1, sql_big_selects = 1,
        sql_select_limit = 18446744073709551615, lock_wait_timeout = 5,
        net_write_timeout = 86400, wait_timeout = 86400, sql_quote_show_create = 1, sql_auto_is_null = 0,
      """;
  private static final String MARIADB_SESSION =
      """
      max_statement_time = 0, max_recursive_iterations = 65536, system_versioning_asof = DEFAULT,
        idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0,
        in_predicate_conversion_threshold = 0
      """;
  private static final String MYSQL_SESSION =
      """
      max_execution_time = 0, cte_max_recursion_depth = 65536, range_optimizer_max_mem_size = 67108864
        /*!80030 , show_gipk_in_create_table_and_information_schema = ON */
      """;

  private final SourceUrl url;
  private final MysqlDriverOptions options;
  private final Set<Connection> opened = new HashSet<>();
  private volatile boolean plain;
  private @Nullable ServerInfo server;
  private boolean closed;

  /** Does not connect yet. */
  public MysqlConnections(SourceUrl url) {
    this.url = url;
    this.options = new MysqlDriverOptions(url);
  }

  /** A connection in autocommit, which fails if the server falls silent. */
  public Connection open() {
    Connection connection = null;
    try {
      connection = connect();
      ServerInfo found = ServerInfo.of(connection);
      register(connection, found);
      if (found.release() >= (found.isMariadb() ? 10_11_00 : 8_00_00)) {
        Queries.execute(
            connection, SESSION + (found.isMariadb() ? MARIADB_SESSION : MYSQL_SESSION));
        return connection;
      }
      throw new SetupException(
          SOURCE_UNSUPPORTED,
          "The server is " + found + ".",
          "icewake needs MySQL 8.0 or MariaDB 10.11, or later.");
    } catch (SQLException | RuntimeException e) {
      if (connection != null) {
        abort(connection);
      }
      throw e instanceof SQLException error ? failure(CONNECT, error) : (RuntimeException) e;
    }
  }

  /** The server that every connection leads to. It connects if none has been made yet. */
  public ServerInfo server() {
    synchronized (this) {
      if (server != null) {
        return server;
      }
    }
    abort(open());
    return server();
  }

  /** What the driver connects with, secrets included. It connects if nothing has yet. */
  public Properties driverProperties() {
    server();
    return options.properties(plain);
  }

  /**
   * The {@link SetupException} or {@link OutageException} to throw.
   *
   * @param doing what failed, to follow "Cannot", such as "read the binlog"
   */
  public RuntimeException failure(String doing, SQLException cause) {
    return MysqlErrors.translate(url, doing, cause);
  }

  /** Aborts a connection, from any thread, and does not wait long for a server that is gone. */
  public void abort(Connection connection) {
    abort(List.of(connection));
  }

  /** As {@link #abort(Connection)}, for all at once. */
  public void abort(Collection<Connection> connections) {
    synchronized (this) {
      connections.forEach(opened::remove);
    }
    List<Thread> closers = connections.stream().map(MysqlConnections::startAbort).toList();
    try {
      for (Thread closer : closers) {
        closer.join(ABORT_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Aborts every connection, which fails the calls under way. */
  @Override
  public void close() {
    List<Connection> all;
    synchronized (this) {
      closed = true;
      all = List.copyOf(opened);
    }
    abort(all);
  }

  private Connection connect() throws SQLException {
    String address = "jdbc:mariadb://%s:%s/".formatted(url.host(), url.port());
    boolean triedPlain = plain;
    Properties properties = options.properties(triedPlain);
    properties.setProperty("socketFactory", BatchingSocketFactory.class.getName());
    try {
      return requireNonNull(new Driver().connect(address, properties));
    } catch (SQLException e) {
      if (triedPlain || !options.allowsPlain() || !MysqlErrors.isTlsMissing(e)) {
        throw e;
      }
      plain = true;
      return connect();
    }
  }

  private synchronized void register(Connection connection, ServerInfo found) {
    if (closed) {
      throw new OutageException(
          SOURCE_UNAVAILABLE, "The connections to " + url + " are closed.", "");
    }
    if (server != null && !server.equals(found)) {
      throw new OutageException(SOURCE_CHANGED, url + " now leads to another server.", "");
    }
    server = found;
    opened.add(connection);
  }

  private static Thread startAbort(Connection connection) {
    Runnable abort =
        () -> {
          try {
            connection.abort(Runnable::run);
          } catch (SQLException | RuntimeException e) {
            LOG.debug("Cannot abort a connection", e);
          }
        };
    Thread closer = new Thread(abort, "icewake-disconnect");
    closer.setDaemon(true);
    closer.start();
    return closer;
  }
}
