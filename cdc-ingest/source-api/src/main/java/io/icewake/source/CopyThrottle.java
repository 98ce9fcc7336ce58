package io.icewake.source;

import io.icewake.config.SourceSettings;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Holds all of a source's reads of table rows to {@code source.copy-rate}. For any thread. */
public final class CopyThrottle {
  /** A reader that was held up by something else may make up for this much of the lost time. */
  private static final long BURST_NANOS = 500_000_000;

  private static final long SHORTEST_WAIT_NANOS = 5_000_000;
  private static final long MOST_STATEMENT_BYTES = 16 << 20;
  private static final long LEAST_STATEMENT_BYTES = 8 << 10;

  private final OptionalLong bytesPerSecond;
  private final int threads;

  /** When all the bytes so far will have been paid for. */
  private final AtomicLong paidAt = new AtomicLong(System.nanoTime());

  public CopyThrottle(SourceSettings settings) {
    bytesPerSecond = settings.copyRate();
    threads = settings.copyThreads();
  }

  /** About how much one statement should read, so that it ends within a fraction of a second. */
  public long statementBytes() {
    long share = bytesPerSecond.orElse(Long.MAX_VALUE) / threads / 5;
    return Math.max(LEAST_STATEMENT_BYTES, Math.min(MOST_STATEMENT_BYTES, share));
  }

  /** Counts bytes that were read, and waits until the rate allows for them. */
  public void acquire(long bytes) {
    if (bytesPerSecond.isEmpty()) {
      return;
    }
    long cost = Math.round(bytes * 1e9 / bytesPerSecond.getAsLong());
    long earliest = System.nanoTime() - BURST_NANOS;
    long due = paidAt.updateAndGet(last -> (last - earliest < 0 ? earliest : last) + cost);
    while (due - System.nanoTime() > SHORTEST_WAIT_NANOS
        && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(due - System.nanoTime());
    }
  }
}
