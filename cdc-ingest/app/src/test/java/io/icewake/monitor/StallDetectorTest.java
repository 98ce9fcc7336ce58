package io.icewake.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class StallDetectorTest {
  private long steps = 1;
  private long cpu;
  private long now;
  private final StallDetector stalls = new StallDetector(() -> steps, () -> cpu, () -> now);

  @Test
  void aStepThatWaitsForEverIsStuckUntilItEnds() {
    assertThat(after(9, 0).stuck()).isFalse();
    assertThat(after(3, 0).stuck()).isTrue();
    steps++;
    assertThat(stalls.sample()).isEqualTo(new StallDetector.Reading(0, false));
  }

  @Test
  void aStepThatWorksForHoursIsOnlySlow() {
    stalls.sample();
    assertThat(after(180, 600)).isEqualTo(new StallDetector.Reading(180 * 60, false));
  }

  @Test
  void wakingNowAndThenIsNoWork() {
    assertThat(after(12, 5).stuck()).isTrue();
  }

  @Test
  void aWorkerThatEndsIsNoWork() {
    cpu = Duration.ofHours(1).toNanos();
    assertThat(after(12, -5000).stuck()).isTrue();
  }

  @Test
  void theFirstStartMayWait() {
    steps = 0;
    assertThat(after(60, 0).stuck()).isFalse();
  }

  @Test
  void onlyThePipelinesThreadsCount() {
    assertThat(StallDetector.cpuNanos(Thread.currentThread().getName()))
        .isGreaterThan(StallDetector.cpuNanos("no such thread"));
  }

  private StallDetector.Reading after(int minutes, long cpuMillisEachMinute) {
    for (int minute = 0; minute < minutes; minute++) {
      stalls.sample();
      now += Duration.ofMinutes(1).toNanos();
      cpu += Duration.ofMillis(cpuMillisEachMinute).toNanos();
    }
    return stalls.sample();
  }
}
