package io.icewake.writer;

import java.time.Duration;

/**
 * The limits within which a table is kept in order.
 *
 * @param keepSnapshots how long a snapshot stays readable after a newer one has replaced it
 * @param maxSnapshots how many snapshots to keep at most, however young they are
 * @param memoryBytes the heap that one job may use, besides the few rows that it has in hand
 */
public record MaintenanceOptions(Duration keepSnapshots, int maxSnapshots, long memoryBytes) {
  public MaintenanceOptions {
    if (keepSnapshots.isNegative()) {
      throw new IllegalArgumentException("Cannot keep snapshots for " + keepSnapshots);
    }
    if (maxSnapshots < 1) {
      throw new IllegalArgumentException("Must keep at least one snapshot, not " + maxSnapshots);
    }
    if (memoryBytes < 1) {
      throw new IllegalArgumentException("Memory must be positive, not " + memoryBytes);
    }
  }
}
