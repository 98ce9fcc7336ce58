package io.icewake.config;

/** What an Iceberg table keeps of its source table. */
public enum ReplicationMode {
  /** The current rows. */
  MIRROR,
  /** The current rows, and deleted ones with their last values. */
  SOFT_DELETE,
  /** Every change. */
  HISTORY
}
