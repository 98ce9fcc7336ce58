package io.icewake.it.bench;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;

/** The system's clock, ahead by all the waits that the benchmark has skipped. */
final class SteppedClock extends Clock {
  private volatile Duration ahead = Duration.ZERO;

  void skip(Duration wait) {
    ahead = ahead.plus(wait);
  }

  @Override
  public Instant instant() {
    return Instant.now().plus(ahead);
  }

  @Override
  public ZoneId getZone() {
    return ZoneOffset.UTC;
  }

  @Override
  public Clock withZone(ZoneId zone) {
    throw new UnsupportedOperationException("This clock is in UTC");
  }
}
