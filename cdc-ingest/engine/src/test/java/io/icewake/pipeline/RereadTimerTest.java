package io.icewake.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.testing.SimulatedClock;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class RereadTimerTest {
  private final SimulatedClock clock = new SimulatedClock();
  private final RereadTimer timer = new RereadTimer(clock);

  @Test
  void theOtherTablesGetThreeTimesAsLongAsTheLogTookToReachThem() {
    assertThat(timer.isDue(true)).isFalse();
    clock.advance(Duration.ofMinutes(2));
    assertThat(timer.isDue(true)).isFalse();
    clock.advance(Duration.ofMinutes(5));
    assertThat(timer.isDue(false)).isFalse();
    clock.advance(Duration.ofMinutes(1));
    assertThat(timer.isDue(false)).isTrue();
  }
}
