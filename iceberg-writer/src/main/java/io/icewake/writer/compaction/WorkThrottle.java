package io.icewake.writer.compaction;

/** Counts a job's work, and calls its pause every few milliseconds. */
final class WorkThrottle {
  private static final long BYTES_BETWEEN_PAUSES = 512 << 10;
  private static final long STEP_BYTES = 64;

  private final Runnable pause;
  private long work;

  WorkThrottle(Runnable pause) {
    this.pause = pause;
  }

  void step() {
    worked(STEP_BYTES);
  }

  void worked(long bytes) {
    work += bytes;
    if (work >= BYTES_BETWEEN_PAUSES) {
      pause();
    }
  }

  void pause() {
    work = 0;
    pause.run();
  }
}
