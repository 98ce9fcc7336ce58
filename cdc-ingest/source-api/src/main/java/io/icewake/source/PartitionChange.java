package io.icewake.source;

import io.icewake.writer.Slice;

/**
 * Rows have come or gone with a partition, and the log has no events for them.
 *
 * @param rows holds every row of the partition. It may hold more, up to {@link Slice#all}, only if
 *     {@code remaining} is {@code FEWER} or {@code UNKNOWN}.
 * @param dropped whether the partition has left the table, by a drop or a detach
 * @param reason in a few words, such as "the partition orders_2026 was dropped"
 */
public record PartitionChange(Slice rows, boolean dropped, Remaining remaining, String reason) {
  /** Which rows the source has in the slice. */
  public enum Remaining {
    /** None, at this very place in the log. */
    NONE,
    /**
     * The change lies somewhere ahead in the log, or just behind. After it the source has only the
     * rows that the log brings from here on, if any.
     */
    LOGGED,
    /** Some of those that it had before this very place in the log, and no others. */
    FEWER,
    /** Only reading them tells. */
    UNKNOWN
  }
}
