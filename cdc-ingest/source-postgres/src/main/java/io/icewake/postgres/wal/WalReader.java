package io.icewake.postgres.wal;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;
import static io.icewake.failure.StandardErrorCode.OUT_OF_MEMORY;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;

import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.source.ChangeStream;
import io.icewake.source.EventQueue;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.postgresql.PGConnection;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.PGReplicationStream;

/**
 * A slot's stream, read by a thread of its own.
 *
 * <p>That thread alone uses the connection. It never blocks in a read between messages, since the
 * driver cannot send an acknowledgement meanwhile. Its regular status reports keep the server from
 * giving up while the queue is full, and each asks for a reply, so that silence means trouble.
 */
public final class WalReader implements ChangeStream {
  private static final long CLOSE_MILLIS = 5_000;
  private static final String UNDEFINED_OBJECT = "42704";
  private static final String NOT_IN_PREREQUISITE_STATE = "55000";

  private final PostgresConnections connections;
  private final Connection connection;
  private final ReplicationStart start;
  private final Confirmations confirmations;
  private final EventQueue queue;
  private final ReadAheadBuffer ahead;
  private final PgOutputDecoder decoder;
  private final PGReplicationStream stream;
  private final long statusNanos;
  private final long pauseNanos;
  private final Thread reader = new Thread(this::run, "icewake-log");
  private final AtomicLong acknowledged = new AtomicLong();
  private volatile boolean closing;
  private long reported;
  private long reportedAt = System.nanoTime();

  /**
   * What the reader must ask on another connection, since its own is streaming.
   *
   * @param before throws if the server would take a confirmation for a synchronous standby's
   * @param await waits briefly until the server has taken note of an LSN
   */
  public record Confirmations(Runnable before, LongConsumer await) {}

  /**
   * Opens the stream, which {@link #begin} then reads.
   *
   * @param connection from {@link PostgresConnections#openWatchedReplication}; the reader closes it
   */
  public WalReader(
      PostgresConnections connections,
      Connection connection,
      PgOutputSettings settings,
      ReplicationStart start,
      Confirmations confirmations)
      throws SQLException {
    PostgresConnectorConfig config = settings.connectorConfig();
    this.connections = connections;
    this.connection = connection;
    this.start = start;
    this.confirmations = confirmations;
    this.queue = new EventQueue(config.getMaxBatchSize(), config.getMaxQueueSizeInBytes());
    this.ahead = new ReadAheadBuffer(config.getMaxQueueSizeInBytes());
    TextTypeRegistry types = new TextTypeRegistry(connection);
    ServerEncoding text = askForStoredBytes(config.publicationName());
    this.decoder = new PgOutputDecoder(config, types, start, queue, text);
    this.statusNanos =
        TimeUnit.MILLISECONDS.toNanos(
            config.getConfig().getLong(PostgresConnectorConfig.STATUS_UPDATE_INTERVAL_MS));
    this.pauseNanos = config.getPollInterval().toNanos();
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

  public ChangeStream begin() {
    reader.setDaemon(true);
    reader.start();
    return this;
  }

  @Override
  public List<LogEvent> poll(Duration wait) {
    try {
      return queue.poll(wait);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(INTERRUPTED, "Reading the log was interrupted.", "", e);
    }
  }

  @Override
  public void acknowledge(LogPosition position) {
    long lsn = ((WalPosition) position).lsn();
    if (lsn > start.confirmed()) {
      acknowledged.accumulateAndGet(lsn, Math::max);
      LockSupport.unpark(reader);
    }
  }

  @Override
  public void close() {
    closing = true;
    LockSupport.unpark(reader);
    try {
      reader.join(CLOSE_MILLIS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    PostgresConnections.abort(connection);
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

  private void run() {
    try (connection) {
      read();
      report();
      if (reported != 0) {
        // A sender that is busy writing would meet the closed socket before the report.
        confirmations.await.accept(reported);
      }
      queue.fail(new OutageException(INTERRUPTED, "The log is closed.", ""));
    } catch (SQLException e) {
      queue.fail(translate(e));
    } catch (OutOfMemoryError e) {
      queue.fail(
          new SetupException(
              OUT_OF_MEMORY,
              "Memory ran out while reading the log. A row needs about three times its size as text.",
              "Give icewake a larger heap.",
              e));
    } catch (InterruptedException | RuntimeException | Error e) {
      queue.fail(e);
    }
  }

  private void read() throws SQLException, InterruptedException {
    long lastMessageAt = System.nanoTime();
    while (!closing) {
      long now = System.nanoTime();
      if (acknowledged.get() != reported || now - reportedAt >= statusNanos) {
        report();
      }
      boolean full = queue.isFull();
      if (!full && !ahead.isEmpty()) {
        decoder.decode(ahead.take());
        continue;
      }
      if (full && !ahead.hasRoom()) {
        LockSupport.parkNanos(statusNanos);
        continue;
      }
      ByteBuffer message = stream.readPending();
      if (message != null) {
        if (PgOutputDecoder.isCommit(message)) {
          checkWarnings();
        }
        ahead.add(message);
        lastMessageAt = now;
      } else if (stream.isClosed()) {
        throw new OutageException(
            SOURCE_UNAVAILABLE, "The server ended the log's stream. It may be shutting down.", "");
      } else {
        queue.handOver();
        LockSupport.parkNanos(Math.min(pauseNanos, now - lastMessageAt));
      }
    }
  }

  /**
   * Confirms each position once, and then reports none. A server that is shutting down waits until
   * a reader's confirmed position reaches the end of the WAL, unless the reader reports none.
   *
   * <p>Only a report with a position can release commits that wait for a synchronous standby. This
   * thread reads nothing between its check and the report, so the report covers no commit that
   * began to wait after the check.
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

  private RuntimeException translate(SQLException cause) {
    return UNDEFINED_OBJECT.equals(cause.getSQLState())
        ? missingPublication()
        : connections.failure("read the log", cause);
  }

  private SetupException missingPublication() {
    return start.after().gap(start.slot(), "the publication did not exist for some of them");
  }
}
