package io.icewake.pipeline;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.TargetSettings;
import io.icewake.failure.OutageException;
import io.icewake.state.PipelineOwner;
import io.icewake.testing.SimulatedClock;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;

class OutageRetryTest {
  private static final OutageException DOWN =
      new OutageException(SOURCE_UNAVAILABLE, "down: hunter2", "");
  private static final TargetSettings TARGET =
      new TargetSettings("file:/lake", Map.of("token", "hunter2"), "{schema}", 2);

  private final SimulatedClock clock = new SimulatedClock();
  private final OutageRetry retries = new OutageRetry(Duration.ofMinutes(10), TARGET, clock);

  @Test
  void aPipelineThatNeverStartedGivesUpSoon() {
    assertThat(failUntilItGivesUp()).isEqualTo(Duration.ofSeconds(25));
  }

  @Test
  void aPipelineThatHasRunWaitsAsLongAsTheSettingSays() {
    retries.started();

    assertThat(failUntilItGivesUp()).isEqualTo(Duration.ofMinutes(10));
  }

  @Test
  void aGoodRunStartsTheCountAgain() {
    retries.started();
    clock.advance(retries.afterFailure(DOWN));
    retries.started();
    clock.advance(Duration.ofHours(1));

    assertThat(failUntilItGivesUp()).isEqualTo(Duration.ofMinutes(10));
  }

  private Duration failUntilItGivesUp() {
    Instant start = clock.instant();
    assertThatThrownBy(
            () -> {
              for (int i = 0; i < 1000; i++) {
                Duration wait = retries.afterFailure(DOWN);
                assertThat(wait).isLessThan(PipelineOwner.LEASE);
                clock.advance(wait);
              }
            })
        .isInstanceOf(OutageException.class)
        .hasMessageContainingAll("Gave up", "down: ***");
    return Duration.between(start, clock.instant());
  }
}
