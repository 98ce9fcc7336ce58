package io.icewake.concurrent;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;

/** Says when something periodic is due. */
public final class IntervalTimer {
  private final Clock clock;
  private final Duration period;
  private Instant due;

  /** First due one period from now. */
  public IntervalTimer(Clock clock, Duration period) {
    this.clock = clock;
    this.period = period;
    due = clock.instant().plus(period);
  }

  public boolean isDue() {
    return isOverdueBy(Duration.ZERO);
  }

  /** Whether it has been due for at least this long. */
  public boolean isOverdueBy(Duration delay) {
    Instant now = clock.instant();
    // The second case is a clock that was set back.
    return !now.isBefore(due.plus(delay)) || now.plus(period).isBefore(due);
  }

  public void restart() {
    due = clock.instant().plus(period);
  }

  /** Whether it was due, in which case it starts again. */
  public boolean fires() {
    boolean fired = isDue();
    if (fired) {
      restart();
    }
    return fired;
  }
}
