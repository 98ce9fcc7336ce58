package io.icewake.index;

/**
 * Switches for the synopses, with which tests and benchmarks show that they change cost and never a
 * result.
 *
 * @param frequency the change counts. When off, no key is hot, and the least recently written keys
 *     are evicted first, which is plain LRU. When saturated, every key is hot.
 * @param membership the filter and the range of forgotten keys. When off or saturated, an
 *     incomplete index calls no key absent.
 */
public record IndexOptions(Mode frequency, Mode membership) {
  public static final IndexOptions DEFAULT = new IndexOptions(Mode.ON, Mode.ON);

  /** The state of one synopsis. */
  public enum Mode {
    ON,
    OFF,
    /** As small as it can be, whatever the budget. */
    TINY,
    /** Says yes to every key. */
    SATURATED
  }
}
