package io.icewake.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class PulseTest {
  private long steps = 1;
  private long cpu;
  private long now;
  private final Pulse pulse = new Pulse(() -> steps, () -> cpu, () -> now);

  @Test
  void aStepThatWaitsForEverIsStuckUntilItEnds() {
    assertThat(after(9, 0).stuck()).isFalse();
    assertThat(after(3, 0).stuck()).isTrue();
    steps++;
    assertThat(pulse.take()).isEqualTo(new Pulse.Reading(0, false));
  }

  @Test
  void aStepThatWorksForHoursIsOnlySlow() {
    pulse.take();
    assertThat(after(180, 600)).isEqualTo(new Pulse.Reading(180 * 60, false));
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
    assertThat(Pulse.cpuNanos(Thread.currentThread().getName()))
        .isGreaterThan(Pulse.cpuNanos("no such thread"));
  }

  private Pulse.Reading after(int minutes, long cpuMillisEachMinute) {
    for (int minute = 0; minute < minutes; minute++) {
      pulse.take();
      now += Duration.ofMinutes(1).toNanos();
      cpu += Duration.ofMillis(cpuMillisEachMinute).toNanos();
    }
    return pulse.take();
  }
}
