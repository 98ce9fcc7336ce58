package io.icewake.index;

/** The least and the greatest of some keys' low halves. */
final class KeyRange {
  private long min = Long.MAX_VALUE;
  private long max = Long.MIN_VALUE;

  void include(long low) {
    min = Math.min(min, low);
    max = Math.max(max, low);
  }

  boolean contains(long low) {
    return min <= low && low <= max;
  }

  boolean isEmpty() {
    return min > max;
  }

  double span() {
    return isEmpty() ? 0 : (double) max - (double) min + 1;
  }

  void clear() {
    min = Long.MAX_VALUE;
    max = Long.MIN_VALUE;
  }
}
