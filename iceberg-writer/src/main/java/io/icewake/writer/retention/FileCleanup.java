package io.icewake.writer.retention;

/** Deletes files that no snapshot needs. It commits nothing, and may be run again if it fails. */
public interface FileCleanup {
  /**
   * Deletes the files.
   *
   * @param pause called between files; it may sleep, or throw to cancel
   */
  void run(Runnable pause);
}
