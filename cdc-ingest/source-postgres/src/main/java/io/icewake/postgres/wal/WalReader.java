package io.icewake.postgres.wal;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;
import static io.icewake.failure.StandardErrorCode.OUT_OF_MEMORY;
import static io.icewake.postgres.wal.PgOutputRow.EVENT_BYTES;

import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.debezium.connector.postgresql.connection.ReplicationMessage;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.source.ChangeStream;
import io.icewake.source.EventQueue;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** The tuned reader: a thread of its own turns a slot's stream into events. */
public final class WalReader implements ChangeStream {
  private static final long CLOSE_MILLIS = 5_000;

  private final WalStream wal;
  private final PgOutputDecoder decoder;
  private final EventQueue queue;
  private final ReadAheadBuffer ahead;
  private final long pauseNanos;
  private final Thread reader = new Thread(this::run, "icewake-log");
  private volatile boolean closing;

  private WalReader(WalStream wal) {
    PostgresConnectorConfig config = wal.config();
    this.wal = wal;
    this.decoder = wal.decoder();
    this.queue = new EventQueue(config.getMaxBatchSize(), config.getMaxQueueSizeInBytes());
    this.ahead = new ReadAheadBuffer(config.getMaxQueueSizeInBytes());
    this.pauseNanos = config.getPollInterval().toNanos();
  }

  /** Begins to read a stream, and closes it in the end. */
  public static ChangeStream start(WalStream wal) {
    WalReader started = new WalReader(wal);
    started.reader.setDaemon(true);
    started.reader.start();
    return started;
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
    PgOutputDecoder.Handler enqueuer = new Enqueuer();
    long lastMessageAt = System.nanoTime();
    while (!closing) {
      long now = System.nanoTime();
      wal.reportIfDue(now);
      boolean full = queue.isFull();
      if (!full && !ahead.isEmpty()) {
        decoder.decode(ahead.take(), enqueuer);
        continue;
      }
      if (full && !ahead.hasRoom()) {
        LockSupport.parkNanos(wal.statusNanos());
        continue;
      }
      ByteBuffer message = wal.readPending();
      if (message != null) {
        ahead.add(message);
        lastMessageAt = now;
      } else {
        queue.handOver();
        LockSupport.parkNanos(Math.min(pauseNanos, now - lastMessageAt));
      }
    }
  }

  private final class Enqueuer implements PgOutputDecoder.Handler {
    @Override
    public void onChange(ReplicationMessage message) throws SQLException {
      LogEvent event = decoder.event(message);
      queue.add(event, event instanceof PgOutputRow row ? row.sizeBytes() : EVENT_BYTES);
    }

    @Override
    public void onOversized(OversizedChange change) {
      queue.add(change, EVENT_BYTES);
    }

    @Override
    public void onCommit(ReplicationMessage message) {
      queue.add(decoder.commit(), EVENT_BYTES);
    }
  }
}
