package io.icewake.pipeline;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.config.TargetSettings;
import io.icewake.failure.Backoff;
import io.icewake.failure.OutageException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decides what follows an outage: a wait, or giving up. */
final class OutageRetry {
  private static final Backoff WAITS = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(20));

  /** Someone who has just typed a command is waiting, and has more likely mistyped a host. */
  private static final Duration FIRST_START = Duration.ofSeconds(25);

  /** A run this long shows that the last outage was over, even if the log was quiet. */
  private static final Duration RECOVERED = Duration.ofSeconds(30);

  private final Duration giveUpAfter;
  private final TargetSettings target;
  private final Clock clock;

  private boolean everStarted;
  private @Nullable Instant started;
  private @Nullable Instant since;
  private int attempts;

  OutageRetry(Duration giveUpAfter, TargetSettings target, Clock clock) {
    this.target = target;
    this.giveUpAfter = giveUpAfter;
    this.clock = clock;
  }

  void started() {
    everStarted = true;
    started = clock.instant();
  }

  int attempts() {
    return attempts;
  }

  /**
   * How long to wait before the next attempt.
   *
   * @throws OutageException if the outage has lasted too long
   */
  Duration afterFailure(RuntimeException failure) {
    Instant now = clock.instant();
    Duration ran = started == null ? Duration.ZERO : Duration.between(started, now);
    started = null;
    if (since == null || ran.compareTo(RECOVERED) > 0) {
      since = now;
      attempts = 0;
    }

    Duration limit = everStarted ? giveUpAfter : Collections.min(List.of(giveUpAfter, FIRST_START));
    Duration left = limit.minus(Duration.between(since, now));
    if (left.compareTo(Duration.ZERO) <= 0) {
      String context =
          "Gave up after %d attempts in %d s. ".formatted(attempts + 1, limit.toSeconds());
      throw new OutageException(CatalogSecrets.problem(failure, target).prefixed(context), failure);
    }
    return Collections.min(List.of(WAITS.delay(attempts++), left));
  }
}
