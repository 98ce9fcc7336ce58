package io.icewake.failure;

import java.time.Duration;

/** Exponential back-off: each wait is twice the last, from the first up to the longest. */
public record Backoff(Duration first, Duration longest) {
  /** The wait that follows this many earlier ones. */
  public Duration delay(int earlierWaits) {
    Duration delay = first;
    for (int i = 0; i < earlierWaits && delay.compareTo(longest) < 0; i++) {
      delay = delay.multipliedBy(2);
    }
    return delay.compareTo(longest) < 0 ? delay : longest;
  }
}
