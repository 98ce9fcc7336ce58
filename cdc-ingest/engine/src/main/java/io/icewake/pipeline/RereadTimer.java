package io.icewake.pipeline;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;

/**
 * Says when a suspended table may have the pipeline start again. Each start reads all the log that
 * is held for that table, and the others commit nothing until it has reached them. That may take a
 * quarter of their time. Otherwise a log that outlasts the table's pauses would never reach them.
 */
final class RereadTimer {
  private final Clock clock;
  private final Instant began;
  private Instant due;

  RereadTimer(Clock clock) {
    this.clock = clock;
    began = clock.instant();
    due = began;
  }

  /**
   * Call it at each step.
   *
   * @param replaying whether the log has yet to reach some table's last commit
   */
  boolean isDue(boolean replaying) {
    Instant now = clock.instant();
    if (replaying) {
      due = now.plus(Duration.between(began, now).multipliedBy(3));
    }
    return !replaying && !now.isBefore(due);
  }
}
