package io.icewake.mirror;

import java.time.Clock;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** When a table's copy may start: at once, or after a wait that doubles with each failure. */
final class CopySchedule {
  private static final int LONGEST_WAIT_SECONDS = 60;

  private final Clock clock;
  private @Nullable Instant due;
  private int waitSeconds = 1;

  CopySchedule(Clock clock) {
    this.clock = clock;
  }

  void atOnce() {
    due = clock.instant();
  }

  void afterFailure() {
    due = clock.instant().plusSeconds(waitSeconds);
    waitSeconds = Math.min(2 * waitSeconds, LONGEST_WAIT_SECONDS);
  }

  void forgetFailures() {
    waitSeconds = 1;
  }

  /** Whether the start is due, which it is only once. */
  boolean take() {
    if (due == null || clock.instant().isBefore(due)) {
      return false;
    }
    due = null;
    return true;
  }
}
