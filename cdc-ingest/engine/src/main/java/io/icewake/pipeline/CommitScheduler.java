package io.icewake.pipeline;

import io.icewake.concurrent.IntervalTimer;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;

/**
 * Says when the next barrier is due: an interval after the last. If a commit has stopped the
 * reading of the log, what piled up is read first, for as long as the commit took. Otherwise
 * commits slower than the interval would each get one inbox of events, and the lag would grow
 * without end.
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

  void barrierSent() {
    began = clock.instant();
    interval.restart();
  }

  /** The inboxes are full while a barrier is under way. */
  void heldUpReading() {
    ended = clock.instant();
  }
}
