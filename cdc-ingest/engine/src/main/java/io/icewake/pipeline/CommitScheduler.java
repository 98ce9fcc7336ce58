package io.icewake.pipeline;

import io.icewake.concurrent.IntervalTimer;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;

/**
 * Says when the next cut is due: an interval after the last one began, but not while the log that
 * piled up during that one is still being read, which may take as long as it did. Otherwise commits
 * slower than the interval would each get one batch of events, and the lag would grow without end.
 */
final class CommitScheduler {
  private final Clock clock;
  private final IntervalTimer interval;
  private Instant began = Instant.EPOCH;
  private Instant ended = Instant.EPOCH;

  CommitScheduler(Clock clock, Duration interval) {
    this.clock = clock;
    this.interval = new IntervalTimer(clock, interval);
  }

  /** Takes the time of the source up to which the log has been read. */
  boolean isDue(Instant logTime) {
    Instant now = clock.instant();
    boolean clearingBacklog =
        logTime.isBefore(ended)
            && !now.isBefore(ended)
            && now.isBefore(ended.plus(Duration.between(began, ended)));
    return interval.isDue() && !clearingBacklog;
  }

  void begin() {
    began = clock.instant();
    interval.restart();
  }

  void end() {
    ended = clock.instant();
  }
}
