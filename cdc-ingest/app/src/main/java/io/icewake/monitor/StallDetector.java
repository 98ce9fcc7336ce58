package io.icewake.monitor;

import io.icewake.concurrent.ThreadWorkers;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.LongSupplier;

/**
 * Tells a stuck pipeline from a slow one. One step may rightly take very long, as when it rebuilds
 * a huge table's index, but then it uses CPU time. A step that waits for ever uses none.
 */
final class StallDetector {
  static final Duration STALL_TIMEOUT = Duration.ofMinutes(10);

  /** More than a thread uses by waking now and then to find nothing changed. */
  private static final Duration WORK = Duration.ofSeconds(1);

  private final LongSupplier steps;
  private final LongSupplier cpuNanos;
  private final LongSupplier nanoTime;
  private long lastSteps;
  private long stepped;
  private long worked;
  private long cpuWhenWorked = -1;

  /**
   * How long ago the pipeline last finished a step.
   *
   * @param stuck whether it has also done no work for too long
   */
  record Reading(double stepSeconds, boolean stuck) {}

  StallDetector(LongSupplier steps, LongSupplier cpuNanos, LongSupplier nanoTime) {
    this.steps = steps;
    this.cpuNanos = cpuNanos;
    this.nanoTime = nanoTime;
    stepped = nanoTime.getAsLong();
    worked = stepped;
  }

  /** The processor time of a pipeline's thread and of the workers that it may be waiting for. */
  static long cpuNanos(String pipeline) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    return Arrays.stream(threads.getThreadInfo(threads.getAllThreadIds()))
        .filter(Objects::nonNull)
        .filter(
            thread -> List.of(pipeline, ThreadWorkers.THREAD_NAME).contains(thread.getThreadName()))
        .mapToLong(ThreadInfo::getThreadId)
        .map(id -> Math.max(0, threads.getThreadCpuTime(id)))
        .sum();
  }

  /** The processor time of the thread that a table's long task runs on. */
  static long cpuNanos(Thread applier) {
    return Math.max(0, ManagementFactory.getThreadMXBean().getThreadCpuTime(applier.getId()));
  }

  Reading sample() {
    long now = nanoTime.getAsLong();
    long count = steps.getAsLong();
    if (count != lastSteps) {
      lastSteps = count;
      stepped = now;
      worked = now;
      cpuWhenWorked = -1;
    } else if (count > 0) {
      long cpu = cpuNanos.getAsLong();
      // The sum falls when an idle worker ends, which is no sign of work.
      if (cpuWhenWorked < 0 || cpu < cpuWhenWorked) {
        cpuWhenWorked = cpu;
      } else if (cpu - cpuWhenWorked >= WORK.toNanos()) {
        cpuWhenWorked = cpu;
        worked = now;
      }
    }
    // The first start may wait for the source's open transactions, which a restart would not end.
    return new Reading((now - stepped) / 1e9, count > 0 && now - worked > STALL_TIMEOUT.toNanos());
  }
}
