package io.icewake.postgres.wal;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;

import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PostgresConnections;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.PGReplicationStream;
import org.postgresql.replication.fluent.logical.ChainedLogicalStreamBuilder;

/**
 * Guards the driver's stream of one slot, under either reader: what is confirmed and when, and what
 * shows that changes are missing. One thread uses it at a time, but any may call {@link
 * #acknowledge} and {@link #abort}.
 */
public final class WalStream implements AutoCloseable {
  private static final String UNDEFINED_OBJECT = "42704";
  private static final String NOT_IN_PREREQUISITE_STATE = "55000";

  private final PostgresConnections connections;
  private final Connection connection;
  private final ReplicationStart start;
  private final Confirmations confirmations;
  private final AtomicLong acknowledged = new AtomicLong();
  private final ProgressMarks marks;
  private @Nullable PGReplicationStream stream;
  private @Nullable ByteBuffer afterMark;
  private long reported;

  /**
   * What the stream must ask on another connection, since its own is busy.
   *
   * @param before throws if the server would take a confirmation for a synchronous standby's
   * @param await waits briefly until the server has taken note of an LSN
   */
  public record Confirmations(Runnable before, LongConsumer await) {}

  /** Takes a connection from {@link PostgresConnections#openWatchedReplication}, to close it. */
  public WalStream(
      PostgresConnections connections,
      Connection connection,
      ReplicationStart start,
      Confirmations confirmations)
      throws SQLException {
    this.connections = connections;
    this.connection = connection;
    this.start = start;
    this.confirmations = confirmations;
    this.marks = new ProgressMarks(start);
    // A busy sender answers only once in half this time, and never if it is 0.
    Queries.execute(connection, "SET wal_sender_timeout = '60s'");
    Queries.execute(connection, "SET client_min_messages = warning");
    connection.clearWarnings();
  }

  /** The connection on which a reader is to start replication. */
  public Connection connection() {
    return connection;
  }

  public ReplicationStart start() {
    return start;
  }

  /** Sets what the guards depend on, before a stream is started. */
  public static ChainedLogicalStreamBuilder prepare(ChainedLogicalStreamBuilder builder) {
    return builder
        .withAutomaticFlush(false)
        // This is the driver's read timeout. With 0, it is slow to see TLS data.
        .withStatusInterval(Integer.MAX_VALUE, TimeUnit.MILLISECONDS);
  }

  /** Takes the stream that a reader has started. */
  public void attach(PGReplicationStream started) {
    stream = started;
  }

  /** The next message, if one has arrived, or one of the {@link ProgressMarks}. */
  public @Nullable ByteBuffer readPending() throws SQLException {
    ByteBuffer message = afterMark;
    if (message != null) {
      afterMark = null;
      return message;
    }
    message = stream().readPending();
    if (message == null && stream().isClosed()) {
      throw new OutageException(
          SOURCE_UNAVAILABLE, "The server ended the log's stream. It may be shutting down.", "");
    }
    if (message != null && PgOutputDecoder.isCommit(message)) {
      checkWarnings();
    }
    ByteBuffer mark = marks.before(message, stream().getLastReceiveLSN().asLong());
    if (mark == null) {
      return message;
    }
    checkWarnings();
    afterMark = message;
    return mark;
  }

  /** Has the next report confirm an LSN, unless the slot is there already. */
  public void acknowledge(long lsn) {
    if (lsn > start.confirmed()) {
      acknowledged.accumulateAndGet(lsn, Math::max);
    }
  }

  boolean hasUnreported() {
    return acknowledged.get() != reported;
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

  /**
   * Confirms each position once, and then reports none. A server that is shutting down waits until
   * a reader's confirmed position reaches the end of the WAL, unless the reader reports none.
   *
   * <p>Only a report with a position can release commits that wait for a synchronous standby.
   * Nothing is read between the check and the report, so the report covers no commit that began to
   * wait after the check. Each report asks for a reply, so that silence means trouble.
   */
  public void report() throws SQLException {
    long lsn = acknowledged.get();
    if (lsn != reported) {
      confirmations.before.run();
      stream().setFlushedLSN(LogSequenceNumber.valueOf(lsn));
      stream().forceUpdateStatus();
      stream().setFlushedLSN(LogSequenceNumber.INVALID_LSN);
      reported = lsn;
    }
    stream().forceUpdateStatus();
  }

  private PGReplicationStream stream() {
    return Objects.requireNonNull(stream, "Replication has not started");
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
