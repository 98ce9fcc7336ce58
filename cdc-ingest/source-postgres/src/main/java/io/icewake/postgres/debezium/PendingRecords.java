package io.icewake.postgres.debezium;

import io.icewake.postgres.wal.RelationMessage;
import io.icewake.source.LogEvent;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One entry for each change and commit on its way through the connector, with what a record has no
 * place for. A record that the connector dropped or added would put the two out of step before the
 * transaction's end, and so cannot pass in silence.
 *
 * <p>The entries also bound those records in bytes. The connector's own limit covers only its
 * queue, and measures each record anew. As in {@link io.icewake.source.EventQueue}, a batch counts
 * until the pipeline asks for the next.
 */
final class PendingRecords {
  /** A record's offset, partition, envelope and headers on the heap. */
  static final int RECORD_BYTES = 1024;

  private static final int VALUE_BYTES = 64;
  private static final long WAIT_MILLIS = 20;

  private final long limit;
  private final Queue<Entry> entries = new ConcurrentLinkedQueue<>();
  private final AtomicLong bytes = new AtomicLong();
  private long lentBytes;

  /** What a record stands for. */
  sealed interface Entry {
    default long bytes() {
      return RECORD_BYTES;
    }
  }

  /** A change record, with its table's schema at that point of the WAL, and pgoutput's message. */
  record TableChange(String tableId, RelationMessage schema, ByteBuffer message) implements Entry {
    @Override
    public long bytes() {
      return RECORD_BYTES + 2L * message.remaining() + (long) VALUE_BYTES * schema.columns().size();
    }
  }

  /** An event of which the connector makes no record. */
  record Unrecorded(LogEvent event) implements Entry {}

  /** The record that ends a transaction. It is counted with the one that began it. */
  record TransactionEnd() implements Entry {
    @Override
    public long bytes() {
      return 2L * RECORD_BYTES;
    }
  }

  PendingRecords(long limit) {
    this.limit = limit;
  }

  /** For the connector's thread, before it makes the record. */
  void add(Entry entry) {
    bytes.addAndGet(entry.bytes());
    entries.add(entry);
  }

  /** For the connector's thread: whether it may read on, after a short wait if need be. */
  @SuppressWarnings("WaitNotInLoop") // The connector's loop asks again, between its reports.
  boolean awaitRoom() throws InterruptedException {
    if (bytes.get() < limit) {
      return true;
    }
    synchronized (this) {
      if (bytes.get() >= limit) {
        wait(WAIT_MILLIS);
      }
    }
    return bytes.get() < limit;
  }

  /** For the pipeline's thread: the entry of the next record. */
  Entry take() {
    Entry entry = Objects.requireNonNull(entries.poll(), "The connector made a record of its own");
    lentBytes += entry.bytes();
    return entry;
  }

  /**
   * For the pipeline's thread: the events that come before any further record. They do not wait for
   * one, since they may be what keeps the connector from reading on.
   */
  List<LogEvent> takeUnrecorded() {
    List<LogEvent> events = new ArrayList<>();
    while (entries.peek() instanceof Unrecorded unrecorded) {
      take();
      events.add(unrecorded.event());
    }
    return events;
  }

  /** For the pipeline's thread, once it is done with the records that it has taken. */
  synchronized void release() {
    bytes.addAndGet(-lentBytes);
    lentBytes = 0;
    notifyAll();
  }
}
