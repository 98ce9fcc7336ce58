package io.icewake.writer.retention;

import org.apache.iceberg.TableMetadata;

/** Deletes files that no snapshot needs. It commits nothing, and may be run again if it fails. */
public interface Cleanup {
  /**
   * Does the work.
   *
   * @param pause called between files; it may sleep, or throw to cancel
   */
  void run(Runnable pause);

  /** The same cleanup for a later version of the table, whose kept snapshots may be others. */
  default Cleanup against(TableMetadata present) {
    return this;
  }
}
