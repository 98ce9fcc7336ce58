package io.icewake.source;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Events on their way from the reader's thread to the consumer. The reader stops while the queue is
 * full, so the queue holds at most its limit and one batch. A batch counts until the consumer asks
 * for the next, so that a huge row is written before another is read.
 */
public final class EventQueue {
  private static final long OLDEST_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  private final int batchEvents;
  private final long queueBytes;

  private List<LogEvent> filling = new ArrayList<>();
  private long fillingBytes;
  private long fillingSince;

  private final Queue<Batch> queue = new ArrayDeque<>();
  private long queuedBytes;
  private long lentBytes;
  private @Nullable Throwable failure;
  private volatile @Nullable Thread stalled;

  private record Batch(List<LogEvent> events, long bytes) {}

  public EventQueue(int batchEvents, long queueBytes) {
    this.batchEvents = batchEvents;
    this.queueBytes = queueBytes;
  }

  /** For the reader; {@code bytes} is the event's rough size on the heap. */
  public void add(LogEvent event, long bytes) {
    if (filling.isEmpty()) {
      fillingSince = System.nanoTime();
    }
    filling.add(event);
    fillingBytes += bytes;
    if (filling.size() >= batchEvents
        || fillingBytes >= queueBytes / 4
        || (event instanceof LogEvent.Commit && System.nanoTime() - fillingSince > OLDEST_NANOS)) {
      handOver();
    }
  }

  /** For the reader: lets the consumer have what was added. */
  public void handOver() {
    if (filling.isEmpty()) {
      return;
    }
    Batch batch = new Batch(filling, fillingBytes);
    filling = new ArrayList<>(filling.size());
    fillingBytes = 0;
    synchronized (this) {
      queue.add(batch);
      queuedBytes += batch.bytes;
      if (queuedBytes >= queueBytes) {
        stalled = Thread.currentThread();
      }
      notifyAll();
    }
  }

  /** For the reader, which is unparked once this is no longer so. */
  public boolean isFull() {
    return stalled != null;
  }

  /** Makes {@link #poll} throw this, once the queue is empty. The first failure counts. */
  public synchronized void fail(Throwable cause) {
    if (failure == null) {
      failure = cause;
    }
    notifyAll();
  }

  /** For the consumer: as {@link ChangeStream#poll}. */
  public synchronized List<LogEvent> poll(Duration wait) throws InterruptedException {
    queuedBytes -= lentBytes;
    lentBytes = 0;
    Thread reader = stalled;
    if (reader != null && queuedBytes < queueBytes) {
      stalled = null;
      LockSupport.unpark(reader);
    }
    long deadline = System.nanoTime() + wait.toNanos();
    while (queue.isEmpty()) {
      if (failure instanceof RuntimeException unchecked) {
        throw unchecked;
      }
      if (failure != null) {
        throw new IllegalStateException("The log's reader failed", failure);
      }
      long left = deadline - System.nanoTime();
      if (left <= 0) {
        return List.of();
      }
      TimeUnit.NANOSECONDS.timedWait(this, left);
    }
    Batch batch = queue.remove();
    lentBytes = batch.bytes;
    return batch.events;
  }
}
