package io.icewake.postgres.wal;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;
import static io.icewake.failure.StandardErrorCode.OUT_OF_MEMORY;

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
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.postgresql.PGConnection;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.fluent.logical.ChainedLogicalStreamBuilder;

/**
 * The tuned reader: a slot's stream, read by a thread of its own.
 *
 * <p>That thread alone uses the connection. It never blocks in a read between messages, since the
 * driver cannot send an acknowledgement meanwhile. Its regular status reports keep the server from
 * giving up while the queue is full.
 */
public final class WalReader implements ChangeStream {
  private static final long CLOSE_MILLIS = 5_000;
  private static final int STEPS_BETWEEN_REPORTS = 64;
  private static final int LONGEST_PAUSES = 10;
  private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** Each garbage collection copies the events that wait, so most of the log waits as bytes. */
  private static final int PARTS_OF_QUEUE = 8;

  private final WalStream wal;
  private final EventQueue queue;
  private final ReadAheadBuffer ahead;
  private final PgOutputDecoder decoder;
  private final long statusNanos;
  private final long pauseNanos;
  private final Thread reader = new Thread(this::run, "icewake-log");
  private volatile boolean closing;
  private long reportedAt = System.nanoTime();

  /** Starts replication, which {@link #begin} then reads. */
  public WalReader(PostgresConnections connections, WalStream wal, PgOutputSettings settings)
      throws SQLException {
    PostgresConnectorConfig config = settings.connectorConfig();
    Connection connection = wal.connection();
    ReplicationStart start = wal.start();
    this.wal = wal;
    this.queue =
        new EventQueue(
            config.getMaxBatchSize(), 1 + config.getMaxQueueSizeInBytes() / PARTS_OF_QUEUE);
    this.ahead = new ReadAheadBuffer(config.getMaxQueueSizeInBytes());
    TextTypeRegistry types = new TextTypeRegistry(connection);
    ServerEncoding text = askForStoredBytes(connections, config.publicationName());
    this.decoder = new PgOutputDecoder(config, types, start, queue, text);
    this.statusNanos =
        TimeUnit.MILLISECONDS.toNanos(
            config.getConfig().getLong(PostgresConnectorConfig.STATUS_UPDATE_INTERVAL_MS));
    this.pauseNanos = config.getPollInterval().toNanos();
    ChainedLogicalStreamBuilder stream =
        connection
            .unwrap(PGConnection.class)
            .getReplicationAPI()
            .replicationStream()
            .logical()
            .withSlotName(PgSql.identifier(start.slot()))
            .withStartPosition(LogSequenceNumber.valueOf(start.lsn()));
    wal.attach(WalStream.prepare(decoder.withOptions(stream)).start());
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
    wal.acknowledge(((WalPosition) position).lsn());
    LockSupport.unpark(reader);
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
    wal.abort();
  }

  /** The driver would garble a publication's name that is not ASCII in any other encoding. */
  private ServerEncoding askForStoredBytes(PostgresConnections connections, String publication)
      throws SQLException {
    Connection connection = wal.connection();
    if (!StandardCharsets.US_ASCII.newEncoder().canEncode(publication)) {
      return ServerEncoding.UNICODE;
    }
    ServerEncoding text = ServerEncoding.of(connection, connections);
    Queries.execute(connection, "SET client_encoding = " + PgSql.literal(text.name()));
    return text;
  }

  private void run() {
    try (wal) {
      read();
      wal.finish();
      queue.fail(new OutageException(INTERRUPTED, "The log is closed.", ""));
    } catch (SQLException e) {
      queue.fail(wal.failure(e));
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
    long busyAt = System.nanoTime();
    while (!closing) {
      if (wal.hasUnreported() || System.nanoTime() - reportedAt >= statusNanos) {
        wal.report();
        reportedAt = System.nanoTime();
      }
      int steps = 0;
      while (steps < STEPS_BETWEEN_REPORTS && step()) {
        steps++;
      }
      long now = System.nanoTime();
      busyAt = steps > 0 ? now : busyAt;
      if (steps == STEPS_BETWEEN_REPORTS || closing || wal.hasUnreported()) {
        continue;
      }
      if (!queue.isFull()) {
        queue.handOver();
      }
      if (now - busyAt > QUIET_NANOS) {
        ahead.trim();
      }
      // Each look that finds nothing costs the driver an exception.
      long pause = Math.max(pauseNanos, Math.min((now - busyAt) / 2, LONGEST_PAUSES * pauseNanos));
      LockSupport.parkNanos(Math.min(Math.min(pause, statusNanos), now - busyAt));
    }
  }

  /** Reads or decodes one message, if there is one and room for it. */
  private boolean step() throws SQLException, InterruptedException {
    boolean full = queue.isFull();
    if (!full && !ahead.isEmpty()) {
      decoder.decode(ahead.take());
      return true;
    }
    ByteBuffer message = full && !ahead.hasRoom() ? null : wal.readPending();
    if (message == null) {
      return false;
    }
    if (full) {
      ahead.add(message);
    } else {
      ahead.pass(message);
      decoder.decode(message);
    }
    return true;
  }
}
