package io.icewake.failure;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BackoffTest {
  @Test
  void waitsDoubleUpToTheLongestHoweverManyThereAre() {
    Backoff backoff = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(3));

    assertThat(IntStream.of(0, 1, 2, 3, 64, Integer.MAX_VALUE).mapToObj(backoff::delay))
        .extracting(Duration::toMillis)
        .containsExactly(500L, 1000L, 2000L, 3000L, 3000L, 3000L);
  }
}
