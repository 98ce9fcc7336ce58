package io.icewake.pipeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.OutageException;
import io.icewake.state.Owner;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import org.junit.jupiter.api.Test;

class RetriesTest {
  private static final OutageException DOWN = new OutageException("down");

  private Instant now = Instant.EPOCH;
  private final Retries retries =
      new Retries(
          Duration.ofMinutes(10),
          new Clock() {
            @Override
            public ZoneId getZone() {
              return ZoneOffset.UTC;
            }

            @Override
            public Clock withZone(ZoneId zone) {
              return this;
            }

            @Override
            public Instant instant() {
              return now;
            }
          });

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
    now = now.plus(retries.afterFailure(DOWN));
    retries.started();
    now = now.plus(Duration.ofHours(1));

    assertThat(failUntilItGivesUp()).isEqualTo(Duration.ofMinutes(10));
  }

  private Duration failUntilItGivesUp() {
    Instant start = now;
    assertThatThrownBy(
            () -> {
              for (int i = 0; i < 1000; i++) {
                Duration wait = retries.afterFailure(DOWN);
                assertThat(wait).isLessThan(Owner.LEASE);
                now = now.plus(wait);
              }
            })
        .isInstanceOf(OutageException.class)
        .hasMessageContainingAll("Gave up", "down");
    return Duration.between(start, now);
  }
}
