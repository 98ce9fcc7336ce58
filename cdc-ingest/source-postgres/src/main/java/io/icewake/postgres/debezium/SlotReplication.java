package io.icewake.postgres.debezium;

import static java.util.Objects.requireNonNull;

import io.debezium.connector.postgresql.PostgresSchema;
import io.debezium.connector.postgresql.connection.Lsn;
import io.debezium.connector.postgresql.connection.ReplicationConnection;
import io.debezium.connector.postgresql.connection.ReplicationStream;
import io.debezium.connector.postgresql.connection.WalPositionLocator;
import io.debezium.connector.postgresql.spi.SlotCreationResult;
import io.icewake.postgres.wal.WalStream;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import org.jspecify.annotations.Nullable;

/**
 * The connector's replication connection, over a stream that is open already. It can create or
 * alter nothing in the source.
 *
 * <p>Once the connector streams, only its streaming thread uses the socket. That thread never waits
 * long for the pipeline, since nothing is read while too much is pending. So it can send every
 * report.
 */
final class SlotReplication implements ReplicationConnection, ReplicationStream {
  private final WalStream wal;
  private final PendingRecords pending;
  private volatile @Nullable ChangeForwarder forwarder;
  private @Nullable Thread streamer;
  private volatile boolean stopping;

  SlotReplication(WalStream wal, PendingRecords pending) {
    this.wal = wal;
    this.pending = pending;
  }

  ReplicationConnection describingTablesIn(PostgresSchema schema) {
    forwarder = new ChangeForwarder(wal.decoder(), schema, pending);
    return this;
  }

  /** The server must hear from its reader while the connector reads a large catalog. */
  synchronized void reportWhileStarting() throws SQLException {
    if (streamer == null) {
      wal.reportIfDue(System.nanoTime());
    }
  }

  /** Has the connector's thread confirm an LSN as it stops, which the engine does not promise. */
  void confirmOnStop(long lsn) {
    wal.acknowledge(lsn);
    stopping = true;
  }

  @Override
  public synchronized ReplicationStream startStreaming(Lsn offset, WalPositionLocator unused) {
    streamer = Thread.currentThread();
    return this;
  }

  @Override
  public ReplicationStream startStreaming(WalPositionLocator locator) {
    throw new IllegalStateException("The connector did not find its offset");
  }

  @Override
  public boolean readPending(ReplicationMessageProcessor connector)
      throws SQLException, InterruptedException {
    wal.reportIfDue(System.nanoTime());
    if (!pending.awaitRoom()) {
      // Otherwise the connector would take the log for quiet, and pause.
      return true;
    }
    ByteBuffer message = wal.readPending();
    if (message != null) {
      wal.decoder().decode(message, requireNonNull(forwarder).to(connector));
    }
    return message != null;
  }

  @Override
  public void read(ReplicationMessageProcessor connector) {
    throw new UnsupportedOperationException("A read that blocks would hold back reports");
  }

  @Override
  public void flushLsn(Lsn lsn) {
    wal.acknowledge(lsn.asLong());
  }

  @Override
  public Lsn lastReceivedLsn() {
    return Lsn.valueOf(wal.lastReceivedLsn());
  }

  @Override
  public Lsn startLsn() {
    return Lsn.valueOf(wal.start().lsn());
  }

  @Override
  public void startKeepAlive(ExecutorService unused) {
    unused.shutdown();
  }

  @Override
  public void stopKeepAlive() {}

  @Override
  public Optional<SlotCreationResult> createReplicationSlot() {
    return Optional.empty();
  }

  @Override
  public void initConnection() {}

  @Override
  public boolean isConnected() {
    return true;
  }

  @Override
  public void reconnect() {
    throw new UnsupportedOperationException("Only the pipeline reconnects, from its checkpoint");
  }

  /** The streaming thread calls this as it ends, and the task once it has given up on that one. */
  @Override
  public void close() throws SQLException {
    try {
      if (stopping && isStreamer()) {
        wal.finish();
        wal.close();
      }
    } finally {
      wal.abort();
    }
  }

  private synchronized boolean isStreamer() {
    return Thread.currentThread().equals(streamer);
  }
}
