package io.icewake.postgres.connection;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;

import io.icewake.config.SourceUrl;
import io.icewake.failure.OutageException;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import org.postgresql.Driver;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens connections to one database, for any thread. All print values the same way, whatever the
 * defaults of the server, the role or the JVM.
 */
public final class PostgresConnections implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PostgresConnections.class);
  private static final String SESSION =
      """
      SET search_path = pg_catalog;
      SET DateStyle = 'ISO, MDY';
      SET TimeZone = 'UTC';
      SET IntervalStyle = postgres;
      SET extra_float_digits = 3;
      SET bytea_output = hex;
      SET lc_monetary = 'C';
      SET quote_all_identifiers = off;
      SET standard_conforming_strings = on;
      SET default_transaction_isolation = 'read committed';
      SET statement_timeout = 0;
      SET lock_timeout = 0;
      SET idle_in_transaction_session_timeout = 0;
      SET synchronous_commit = local;
      SET jit = off;
      SET tcp_keepalives_idle = %s;
      SET tcp_keepalives_interval = %s;
      SET tcp_keepalives_count = %s;
      """
          .formatted(
              KeepAliveSocketFactory.IDLE_SECONDS,
              KeepAliveSocketFactory.PROBE_SECONDS,
              KeepAliveSocketFactory.PROBES);

  private final SourceUrl url;
  private final Map<String, String> options;
  private final List<Connection> opened = new ArrayList<>();
  private boolean closed;

  /** Takes driver options besides those of the URL. */
  public PostgresConnections(SourceUrl url, Map<String, String> options) {
    this.url = url;
    this.options = Map.copyOf(options);
  }

  /** An ordinary connection, in autocommit. A statement may take any time while the peer lives. */
  public Connection open() {
    return connect(false, false);
  }

  /** As {@link #open}, for the replication protocol. It takes plain SQL too. */
  public Connection openReplication() {
    return connect(true, false);
  }

  /** As {@link #open}, for quick statements: it fails if the server falls silent. */
  public Connection openWatched() {
    return connect(false, true);
  }

  /** As {@link #openReplication}, for reading the WAL: it fails if the server falls silent. */
  public Connection openWatchedReplication() {
    return connect(true, true);
  }

  /**
   * The {@link io.icewake.failure.SetupException} or {@link OutageException} to throw.
   *
   * @param doing what failed, to follow "Cannot", such as "read the log"
   */
  public RuntimeException failure(String doing, SQLException cause) {
    return PostgresErrors.translate(url, doing, cause);
  }

  /** Does work that is to keep a new connection, and aborts the connection if the work fails. */
  public <T> T abortOnFailure(Connection connection, String doing, SharedConnection.Work<T> work) {
    try {
      return work.with(connection);
    } catch (SQLException | RuntimeException e) {
      abort(connection);
      throw e instanceof SQLException sql ? failure(doing, sql) : (RuntimeException) e;
    }
  }

  /** Aborts a connection at once, from any thread. */
  public static void abort(Connection connection) {
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      LOG.debug("Cannot abort a connection", e);
    }
  }

  /** Aborts every connection, which fails the calls under way. */
  @Override
  public synchronized void close() {
    closed = true;
    opened.forEach(PostgresConnections::abort);
    opened.clear();
  }

  private Connection connect(boolean replication, boolean watched) {
    requireOpen();
    Properties properties = DriverOptions.of(url, options);
    properties.setProperty("socketFactory", KeepAliveSocketFactory.class.getName());
    properties.setProperty(
        "socketFactoryArg", watched ? properties.getProperty("socketTimeout") : "0");
    if (replication) {
      properties.setProperty("replication", "database");
      properties.setProperty("preferQueryMode", "simple");
      properties.setProperty("allowEncodingChanges", "true");
      properties.setProperty("assumeMinServerVersion", "10");
    }
    String address =
        "jdbc:postgresql://%s:%s/%s"
            .formatted(
                url.host(), url.port(), URLEncoder.encode(url.database(), StandardCharsets.UTF_8));
    String doing = replication ? "open a replication connection" : "connect";
    try {
      Connection connection = Objects.requireNonNull(new Driver().connect(address, properties));
      return abortOnFailure(connection, doing, with -> configure(with, replication, watched));
    } catch (SQLException e) {
      throw failure(doing, e);
    }
  }

  private Connection configure(Connection connection, boolean replication, boolean watched)
      throws SQLException {
    register(connection);
    int version = PgSql.version(connection);
    Queries.execute(
        connection,
        SESSION
            + (version >= 14 ? "SET idle_session_timeout = 0;" : "")
            + (version >= 17 ? "SET transaction_timeout = 0;" : ""));
    if (replication) {
      SynchronousStandbys.conflict(connection).ifPresent(SynchronousStandbys::failAsOutage);
    }
    if (!watched) {
      connection.setNetworkTimeout(Runnable::run, 0);
    }
    return connection;
  }

  private synchronized void register(Connection connection) throws SQLException {
    requireOpen();
    for (Connection earlier : List.copyOf(opened)) {
      if (earlier.isClosed()) {
        opened.remove(earlier);
      }
    }
    opened.add(connection);
  }

  private synchronized void requireOpen() {
    if (closed) {
      throw new OutageException(INTERRUPTED, "The connections to " + url + " are closed.", "");
    }
  }
}
