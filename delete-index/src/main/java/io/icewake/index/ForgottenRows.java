package io.icewake.index;

import io.icewake.index.IndexOptions.Mode;
import io.icewake.synopsis.CountingBloomFilter;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What is still known of the rows that are neither indexed nor deleted by position. */
final class ForgottenRows {
  // The invariant: if there is a filter, it holds at least one count for every such row. Forgotten
  // keys cannot be hashed again, so a filter is made only before the first live row is forgotten,
  // and afterwards can only be folded or dropped. Without one, the range of keys still holds.
  //
  // A row that an equality delete has removed needs no other delete, but its removal will take a
  // count back. So until the filter is decided on, the hashes of such rows wait in a list.

  private static final long[] NO_HASHES = {};
  private static final int MAX_WAITING = 1 << 16;

  /** Ten counters, which give 1% of false positives. */
  private static final int BYTES_PER_KEY = 5;

  private static final double USELESS_RATE = 0.85;
  private static final double POOR_RATE = 0.1;

  private final Mode mode;
  private final KeyRange range = new KeyRange();
  private @Nullable CountingBloomFilter filter;
  private boolean decided;
  private long[] waiting = NO_HASHES;
  private int waitingCount;
  private long rows;
  private long asked;
  private long saved;

  ForgottenRows(Mode mode) {
    this.mode = mode;
  }

  /** Tells whether it has been decided to have a filter or none. */
  boolean isDecided() {
    return decided;
  }

  /**
   * Returns the size that suits the filter of a table that has just outgrown its memory.
   *
   * @param expected the rows that the owner announced, if any
   * @param indexed the rows that did fit
   */
  long suitableBytes(long allowance, long expected, long indexed) {
    if (expected <= indexed) {
      return Math.min(allowance / 3 * 2, Math.max(indexed, 1024) * 3 * BYTES_PER_KEY);
    }
    // A filter too small for its 2% still saves some deletes, but must not starve the index.
    boolean affordable = expected * 4.3 <= allowance * 0.75;
    return affordable
        ? Math.min(allowance / 4 * 3, Math.max(2 * expected, 3 * indexed) * BYTES_PER_KEY)
        : allowance / 3;
  }

  /** Makes a filter of at most this size for about this many keys, or none if it is too small. */
  void decide(long bytes, long keys) {
    int pages = (int) Math.min(1 << 30, bytes / (CountingBloomFilter.PAGE_BYTES + 48));
    if (mode == Mode.TINY) {
      filter = new CountingBloomFilter(1, CountingBloomFilter.MAX_PROBES);
    } else if (mode == Mode.ON && pages > 0) {
      // Four significant bits, so that it can be folded down to less than 16 pages.
      pages &= -Math.max(1, Integer.highestOneBit(pages) >>> 3);
      double best = Math.log(2) * pages * CountingBloomFilter.PAGE_COUNTERS / Math.max(1, keys);
      long probes = Math.max(1, Math.min(CountingBloomFilter.MAX_PROBES, Math.round(best)));
      filter = new CountingBloomFilter(pages, (int) probes);
    }
    for (int at = 0; filter != null && at < waitingCount; at++) {
      filter.add(waiting[at]);
    }
    waiting = NO_HASHES;
    waitingCount = 0;
    decided = true;
  }

  void addLive(long hash, long low) {
    if (!decided) {
      throw new IllegalStateException("A row was forgotten before the filter was decided on");
    }
    range.include(low);
    addHidden(hash);
  }

  /** Returns what the next {@link #addHidden} costs, or -1 if the filter must be decided first. */
  long hidingBytes() {
    if (decided || waitingCount < waiting.length) {
      return 0;
    }
    return waitingCount >= MAX_WAITING ? -1 : (waitingCount + 10L) * Long.BYTES;
  }

  void addHidden(long hash) {
    rows++;
    if (filter != null) {
      filter.add(hash);
    } else if (!decided) {
      if (waitingCount == waiting.length) {
        waiting = Arrays.copyOf(waiting, 2 * waitingCount + 8);
      }
      waiting[waitingCount++] = hash;
    }
  }

  void remove(long hash) {
    if (rows == 0) {
      throw new IllegalStateException("A row was removed that is neither indexed nor forgotten");
    }
    if (filter != null) {
      filter.remove(hash);
    }
    if (--rows == 0) {
      clear();
    }
  }

  /** Tells whether a live row may be among them. */
  boolean hasLive() {
    return !range.isEmpty();
  }

  /**
   * Tells whether a live row may have the key. Only a real decision counts in the filter's record.
   */
  boolean mayHoldLive(long hash, long low, boolean deciding) {
    if (mode == Mode.OFF || mode == Mode.SATURATED) {
      return hasLive();
    }
    if (!range.contains(low)) {
      return false;
    }
    boolean mayHold = filter == null || filter.mayContain(hash);
    if (deciding) {
      asked++;
      saved += mayHold ? 0 : 1;
    }
    return mayHold;
  }

  /** Folds or drops the filter until it fits. */
  void shrinkTo(long bytes) {
    while (filter != null && filter.bytes() > bytes) {
      if (!filter.fold()) {
        filter = null;
      }
    }
  }

  /**
   * Drops a filter whose memory does more good in the index: one that is hopelessly overfilled, or
   * a poor one in a table that sees hardly any new keys.
   */
  void dropUselessFilter() {
    if (mode != Mode.ON || filter == null) {
      return;
    }
    boolean idle = asked > 4096 + rows / 256 && saved < asked / 32;
    if (filter.falsePositiveRate(rows) > (idle ? POOR_RATE : USELESS_RATE)) {
      filter = null;
    }
  }

  void clear() {
    range.clear();
    filter = null;
    decided = false;
    waiting = NO_HASHES;
    waitingCount = 0;
    rows = 0;
    asked = 0;
    saved = 0;
  }

  long rows() {
    return rows;
  }

  long bytes() {
    if (filter != null) {
      return filter.bytes();
    }
    return waiting.length == 0 ? 0 : (waiting.length + 2L) * Long.BYTES;
  }
}
