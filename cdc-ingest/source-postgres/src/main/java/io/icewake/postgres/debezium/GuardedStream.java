package io.icewake.postgres.debezium;

import io.icewake.postgres.wal.ProgressMarks;
import io.icewake.postgres.wal.WalStream;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.PGReplicationStream;

/**
 * The driver's stream as the connector has it, behind {@link WalStream}'s guards. The connector
 * reads, confirms and keeps it alive from three threads, which take turns here.
 */
final class GuardedStream implements PGReplicationStream {
  private final PGReplicationStream driver;
  private final WalStream wal;
  private final WalListener listener;
  private final PendingRecords pending;

  /** Fair, or reading would starve the reports. */
  private final ReentrantLock turn = new ReentrantLock(true);

  /** The connector only logs a failed keep-alive, so the next read throws it. */
  private volatile @Nullable RuntimeException failure;

  GuardedStream(
      PGReplicationStream driver, WalStream wal, WalListener listener, PendingRecords pending) {
    this.driver = driver;
    this.wal = wal;
    this.listener = listener;
    this.pending = pending;
    wal.attach(driver);
  }

  @Override
  public @Nullable ByteBuffer readPending() throws SQLException {
    boolean hasRoom;
    try {
      hasRoom = pending.awaitRoom();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return null;
    }
    turn.lock();
    try {
      requireNoFailure();
      ByteBuffer message = hasRoom ? wal.readPending() : null;
      while (message != null && ProgressMarks.isMark(message)) {
        pending.add(new PendingRecords.Unrecorded(ProgressMarks.event(message, wal.start())));
        message = wal.readPending();
      }
      return message == null ? null : listener.observe(message);
    } finally {
      turn.unlock();
    }
  }

  @Override
  public ByteBuffer read() {
    throw new UnsupportedOperationException("A read that blocks would hold back reports");
  }

  @Override
  public void setFlushedLSN(LogSequenceNumber lsn) {
    wal.acknowledge(lsn.asLong());
  }

  /** Not passed on, since it too can release commits that wait for a standby. */
  @Override
  public void setAppliedLSN(LogSequenceNumber lsn) {}

  @Override
  public void forceUpdateStatus() {
    turn.lock();
    try {
      requireNoFailure();
      wal.report();
    } catch (SQLException e) {
      failure = wal.failure(e);
    } catch (RuntimeException e) {
      failure = e;
    } finally {
      turn.unlock();
    }
  }

  /** Sends the last acknowledgement and disconnects, once. */
  @Override
  public void close() throws SQLException {
    turn.lock();
    try (wal) {
      if (failure == null && !wal.connection().isClosed()) {
        wal.finish();
      }
    } finally {
      turn.unlock();
    }
  }

  @Override
  public LogSequenceNumber getLastReceiveLSN() {
    return driver.getLastReceiveLSN();
  }

  @Override
  public LogSequenceNumber getLastFlushedLSN() {
    return LogSequenceNumber.INVALID_LSN;
  }

  @Override
  public LogSequenceNumber getLastAppliedLSN() {
    return LogSequenceNumber.INVALID_LSN;
  }

  @Override
  public boolean isClosed() {
    return driver.isClosed();
  }

  private void requireNoFailure() {
    RuntimeException failed = failure;
    if (failed != null) {
      throw failed;
    }
  }
}
