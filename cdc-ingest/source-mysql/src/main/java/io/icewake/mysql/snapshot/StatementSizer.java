package io.icewake.mysql.snapshot;

import java.time.Duration;

/**
 * Chooses how many rows a scan's next statement reads, from the size of its last rows and the pace
 * at which they were taken. For any thread.
 */
final class StatementSizer {
  /** A scan must be able to end its statements well within the second that it may hold up DDL. */
  private static final Duration LONGEST = Duration.ofMillis(250);

  private static final long FIRST_BYTES = 1 << 20;
  private static final long MOST_FIRST_ROWS = 1000;
  private static final long SMALL_BYTES = 64 << 10;
  private static final long GROWTH = 8;

  private final long mostBytes;
  private volatile long rows;

  /** Takes the most that a statement should read, and the server's estimate of a row. */
  StatementSizer(long mostBytes, long rowBytes) {
    this.mostBytes = mostBytes;
    rows = Math.max(1, Math.min(MOST_FIRST_ROWS, Math.min(FIRST_BYTES, mostBytes) / rowBytes));
  }

  long rows() {
    return rows;
  }

  /** Learns from a statement that reached its limit, and took this long from its first row on. */
  void observe(long read, long bytes, long nanos) {
    double inTime = (double) bytes * LONGEST.toNanos() / Math.max(1, nanos);
    double next = Math.min((double) mostBytes, Math.max((double) SMALL_BYTES, inTime));
    rows = Math.max(1, Math.min(GROWTH * read, (long) (next * read / bytes)));
  }
}
