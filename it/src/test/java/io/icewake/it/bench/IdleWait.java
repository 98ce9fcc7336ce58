package io.icewake.it.bench;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Keeps one measurement out of the next: an engine goes on compiling after it has answered. */
final class IdleWait {
  private static final long STEP_NANOS = 200_000_000;
  private static final int MAX_STEPS = 15;

  private IdleWait() {}

  static void await() {
    for (int step = 0; step < MAX_STEPS; step++) {
      long before = cpuNanos();
      LockSupport.parkNanos(STEP_NANOS);
      if (cpuNanos() - before < STEP_NANOS / 5) {
        return;
      }
    }
  }

  static long cpuNanos(ProcessHandle process) {
    return process.info().totalCpuDuration().orElse(Duration.ZERO).toNanos();
  }

  private static long cpuNanos() {
    return Stream.concat(Stream.of(ProcessHandle.current()), ProcessHandle.current().children())
        .mapToLong(IdleWait::cpuNanos)
        .sum();
  }
}
