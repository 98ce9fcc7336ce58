package io.icewake.synopsis;

import org.jspecify.annotations.Nullable;

/**
 * A multiset of 64-bit hashes that can tell for certain that one is absent.
 *
 * <p>It never calls absent a hash that was added more often than removed, provided that only added
 * hashes are removed. With m counters, k probes and n hashes, it calls about (1 −
 * e<sup>−kn/m</sup>)<sup>k</sup> of the others present: 1% at ten counters, or five bytes, each.
 */
public final class CountingBloomFilter {
  // Counters have four bits. A full one has lost count, so it stays full for good.
  //
  // The top bits of a hash choose one page for all its probes, and a page is allocated when first
  // written. So a table that is ordered by the same bits can drain into the filter piece by piece,
  // and two neighbouring pages can be summed into one without knowing the hashes.

  public static final int MAX_PROBES = 5;
  public static final int PAGE_COUNTERS = 2048;

  /** A page's counters, its array header and the reference to it. */
  public static final int PAGE_BYTES = PAGE_COUNTERS / 2 + 24;

  private static final int PROBE_BITS = Integer.numberOfTrailingZeros(PAGE_COUNTERS);
  private static final int FULL = 15;

  private final int probes;
  private long[] @Nullable [] pages;

  public CountingBloomFilter(int pages, int probes) {
    if (pages < 1 || probes < 1 || probes > MAX_PROBES) {
      throw new IllegalArgumentException(
          "A filter needs at least 1 page and 1 to %d probes, not %d and %d"
              .formatted(MAX_PROBES, pages, probes));
    }
    this.pages = new long[pages][];
    this.probes = probes;
  }

  public void add(long hash) {
    long[] page = writable(pageOf(hash));
    long bits = KeyHash.of(0, hash);
    for (int probe = 0; probe < probes; probe++, bits >>>= PROBE_BITS) {
      if (counter(page, bits) < FULL) {
        page[word(bits)] += 1L << shift(bits);
      }
    }
  }

  /**
   * Takes back one addition.
   *
   * @throws IllegalStateException if the hash is found not to have been added
   */
  public void remove(long hash) {
    long[] page = writable(pageOf(hash));
    long bits = KeyHash.of(0, hash);
    for (int probe = 0; probe < probes; probe++, bits >>>= PROBE_BITS) {
      int counter = counter(page, bits);
      if (counter == 0) {
        throw new IllegalStateException("A key was removed more often than it was added");
      }
      if (counter < FULL) {
        page[word(bits)] -= 1L << shift(bits);
      }
    }
  }

  public boolean mayContain(long hash) {
    long[] page = pages[pageOf(hash)];
    if (page == null) {
      return false;
    }
    long bits = KeyHash.of(0, hash);
    for (int probe = 0; probe < probes; probe++, bits >>>= PROBE_BITS) {
      if (counter(page, bits) == 0) {
        return false;
      }
    }
    return true;
  }

  /** Adds all that a filter of the same size and number of probes holds. */
  public void merge(CountingBloomFilter other) {
    if (other.pages.length != pages.length || other.probes != probes) {
      throw new IllegalArgumentException("Only filters with the same pages and probes can merge");
    }
    for (int page = 0; page < pages.length; page++) {
      long[] theirs = other.pages[page];
      if (theirs != null) {
        sum(writable(page), theirs);
      }
    }
  }

  /**
   * Halves the filter, which then is as if it had always had that size.
   *
   * @return false, with nothing changed, if the number of pages is odd
   */
  public boolean fold() {
    if (pages.length % 2 != 0) {
      return false;
    }
    long[] @Nullable [] folded = new long[pages.length / 2][];
    for (int page = 0; page < folded.length; page++) {
      long[] left = pages[2 * page];
      long[] right = pages[2 * page + 1];
      if (left != null && right != null) {
        sum(left, right);
      }
      folded[page] = left == null ? right : left;
    }
    pages = folded;
    return true;
  }

  /** Returns the expected share of wrong answers for absent hashes, when this many are held. */
  public double falsePositiveRate(long held) {
    double load = (double) held * probes / pages.length / PAGE_COUNTERS;
    return Math.pow(-Math.expm1(-load), probes);
  }

  /** Returns the size with every page allocated. */
  public long bytes() {
    return (long) pages.length * PAGE_BYTES + 48;
  }

  private int pageOf(long hash) {
    return KeyHash.scale((int) (hash >>> Integer.SIZE), pages.length);
  }

  private long[] writable(int index) {
    long[] page = pages[index];
    if (page == null) {
      page = new long[PAGE_COUNTERS / 16];
      pages[index] = page;
    }
    return page;
  }

  private static void sum(long[] target, long[] addend) {
    for (int at = 0; at < PAGE_COUNTERS; at++) {
      long increase = Math.min(counter(addend, at), FULL - counter(target, at));
      target[word(at)] += increase << shift(at);
    }
  }

  private static int counter(long[] page, long bits) {
    return (int) (page[word(bits)] >>> shift(bits)) & FULL;
  }

  private static int word(long bits) {
    return (int) (bits & (PAGE_COUNTERS - 1)) >>> 4;
  }

  private static int shift(long bits) {
    return (int) (bits & 15) << 2;
  }
}
