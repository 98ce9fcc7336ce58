package io.icewake.postgres.wal;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;

import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.ServerEncoding;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.PGReplicationStream;

/**
 * The replication protocol for one slot, under either reader. One thread uses it at a time, but any
 * may call {@link #acknowledge} and {@link #abort}.
 *
 * <p>It never blocks in a read between messages, since the driver cannot send an acknowledgement
 * meanwhile. Regular status reports keep the server from giving up while nothing is read, and each
 * asks for a reply, so that silence means trouble.
 */
public final class WalStream implements AutoCloseable {
  private static final String UNDEFINED_OBJECT = "42704";
  private static final String NOT_IN_PREREQUISITE_STATE = "55000";

  private final PostgresConnections connections;
  private final Connection connection;
  private final PostgresConnectorConfig config;
  private final ReplicationStart start;
  private final Confirmations confirmations;
  private final PgOutputDecoder decoder;
  private final PGReplicationStream stream;
  private final long statusNanos;
  private final AtomicLong acknowledged = new AtomicLong();
  private long reported;
  private long reportedAt = System.nanoTime();

  /**
   * What the stream must ask on another connection, since its own is busy.
   *
   * @param before throws if the server would take a confirmation for a synchronous standby's
   * @param await waits briefly until the server has taken note of an LSN
   */
  public record Confirmations(Runnable before, LongConsumer await) {}

  /**
   * Starts replication, and so takes the slot.
   *
   * @param connection from {@link PostgresConnections#openWatchedReplication}; the stream closes it
   */
  public WalStream(
      PostgresConnections connections,
      Connection connection,
      PgOutputSettings settings,
      ReplicationStart start,
      Confirmations confirmations)
      throws SQLException {
    this.connections = connections;
    this.connection = connection;
    this.config = settings.connectorConfig();
    this.start = start;
    this.confirmations = confirmations;
    TextTypeRegistry types = new TextTypeRegistry(connection);
    ServerEncoding text = askForStoredBytes(config.publicationName());
    this.decoder = new PgOutputDecoder(config, types, start, text);
    this.statusNanos =
        TimeUnit.MILLISECONDS.toNanos(
            config.getConfig().getLong(PostgresConnectorConfig.STATUS_UPDATE_INTERVAL_MS));
    // A busy sender answers only once in half this time, and never if it is 0.
    Queries.execute(connection, "SET wal_sender_timeout = '60s'");
    Queries.execute(connection, "SET client_min_messages = warning");
    connection.clearWarnings();
    this.stream =
        decoder
            .withOptions(
                connection
                    .unwrap(PGConnection.class)
                    .getReplicationAPI()
                    .replicationStream()
                    .logical()
                    .withSlotName(PgSql.identifier(start.slot()))
                    .withStartPosition(LogSequenceNumber.valueOf(start.lsn()))
                    .withAutomaticFlush(false)
                    // This is the driver's read timeout. With 0, it is slow to see TLS data.
                    .withStatusInterval(Integer.MAX_VALUE, TimeUnit.MILLISECONDS))
            .start();
  }

  /** The settings of {@code source.debezium}, with those that icewake fixes. */
  public PostgresConnectorConfig config() {
    return config;
  }

  public ReplicationStart start() {
    return start;
  }

  /** For this stream's messages, in their order. */
  public PgOutputDecoder decoder() {
    return decoder;
  }

  /** The next message, if one has arrived. */
  public @Nullable ByteBuffer readPending() throws SQLException {
    ByteBuffer message = stream.readPending();
    if (message == null && stream.isClosed()) {
      throw new OutageException(
          SOURCE_UNAVAILABLE, "The server ended the log's stream. It may be shutting down.", "");
    }
    if (message != null && PgOutputDecoder.isCommit(message)) {
      checkWarnings();
    }
    return message;
  }

  /** The LSN that the server gave the message just read. For a commit, the end of its record. */
  public long lastReceivedLsn() {
    return stream.getLastReceiveLSN().asLong();
  }

  /** Has the next report confirm an LSN, unless the slot is there already. */
  public void acknowledge(long lsn) {
    if (lsn > start.confirmed()) {
      acknowledged.accumulateAndGet(lsn, Math::max);
    }
  }

  /** Call it at least once in {@code status.update.interval.ms}, even while reading nothing. */
  public void reportIfDue(long nowNanos) throws SQLException {
    if (acknowledged.get() != reported || nowNanos - reportedAt >= statusNanos) {
      report();
    }
  }

  /** Sends the last acknowledgement. */
  public void finish() throws SQLException {
    report();
    if (reported != 0) {
      // A sender that is busy writing would meet the closed socket before the report.
      confirmations.await.accept(reported);
    }
  }

  /** What to throw for an error in reading the log. */
  public RuntimeException failure(SQLException cause) {
    return UNDEFINED_OBJECT.equals(cause.getSQLState())
        ? missingPublication()
        : connections.failure("read the log", cause);
  }

  /** Disconnects at once. */
  public void abort() {
    PostgresConnections.abort(connection);
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }

  long statusNanos() {
    return statusNanos;
  }

  /** The driver would garble a publication's name that is not ASCII in any other encoding. */
  private ServerEncoding askForStoredBytes(String publication) throws SQLException {
    if (!StandardCharsets.US_ASCII.newEncoder().canEncode(publication)) {
      return ServerEncoding.UNICODE;
    }
    ServerEncoding text = ServerEncoding.of(connection, connections);
    Queries.execute(connection, "SET client_encoding = " + PgSql.literal(text.name()));
    return text;
  }

  /**
   * Confirms each position once, and then reports none. A server that is shutting down waits until
   * a reader's confirmed position reaches the end of the WAL, unless the reader reports none.
   *
   * <p>Only a report with a position can release commits that wait for a synchronous standby.
   * Nothing is read between the check and the report, so the report covers no commit that began to
   * wait after the check.
   */
  private void report() throws SQLException {
    long lsn = acknowledged.get();
    if (lsn != reported) {
      confirmations.before.run();
      stream.setFlushedLSN(LogSequenceNumber.valueOf(lsn));
      stream.forceUpdateStatus();
      stream.setFlushedLSN(LogSequenceNumber.INVALID_LSN);
      reported = lsn;
    }
    stream.forceUpdateStatus();
    reportedAt = System.nanoTime();
  }

  /** From version 18, the server only warns when it drops changes for want of the publication. */
  private void checkWarnings() throws SQLException {
    for (SQLWarning one = connection.getWarnings(); one != null; one = one.getNextWarning()) {
      if (NOT_IN_PREREQUISITE_STATE.equals(one.getSQLState())) {
        throw missingPublication();
      }
    }
    connection.clearWarnings();
  }

  private SetupException missingPublication() {
    return start.after().gap(start.slot(), "the publication did not exist for some of them");
  }
}
