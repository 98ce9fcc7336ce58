package io.icewake.replication;

import io.icewake.rows.TableRules;
import java.time.Instant;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What all legs of one attempt to copy a table share.
 *
 * @param name is stored with the rows, so that a restart can tell whether they were published
 * @param earlier for a table that keeps its past, or most of its rows: takes the events before the
 *     last leg's snapshot, and gives its writer to the copy
 * @param slicesOnly whether to replace only what that applier knows to be outdated
 * @param resync whether the user asked for it
 */
record CopyPlan(
    TableRules rules,
    String name,
    String sourceId,
    @Nullable ChangeApplier earlier,
    ColumnHistory.Start columnHistory,
    boolean slicesOnly,
    boolean resync,
    Instant began) {
  private static final String OF_SLICES = "slices-";

  /** The name of a copy that has yet to be begun tells a restart how much it must replace. */
  static String newName(boolean slicesOnly) {
    return (slicesOnly ? OF_SLICES : "") + UUID.randomUUID();
  }

  static boolean isWhole(@Nullable String name) {
    return name != null && !name.startsWith(OF_SLICES);
  }

  /** Whether it completes a copy of the whole table that is not yet published. */
  boolean isSequel() {
    return slicesOnly && isWhole(name);
  }
}
