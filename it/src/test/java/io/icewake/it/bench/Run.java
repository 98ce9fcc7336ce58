package io.icewake.it.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** One timed pass over a number of rows or changes. A figure that was not measured is NaN. */
record Run(long items, double seconds, double cpuSeconds, double peakMb, double startSeconds) {
  static final Run NONE = timed(0, Double.NaN);

  static Run timed(long items, double seconds) {
    return new Run(items, seconds, Double.NaN, Double.NaN, Double.NaN);
  }

  /** Runs it so many times, and takes the median of each figure, but the highest peak. */
  static Run median(String name, int times, Report report, Callable<Run> once) throws Exception {
    List<Run> runs = new ArrayList<>();
    while (runs.size() < times) {
      Run run = once.call();
      report.progress("%s: %,d in %.1f s", name, run.items, run.seconds);
      runs.add(run);
    }
    return new Run(
        runs.get(0).items,
        Numbers.median(runs, Run::seconds),
        Numbers.median(runs, Run::cpuSeconds),
        runs.stream().mapToDouble(Run::peakMb).max().orElseThrow(),
        Numbers.median(runs, Run::startSeconds));
  }

  Run startingAfter(double start) {
    return new Run(items, seconds, cpuSeconds, peakMb, start);
  }

  double rate() {
    return items / seconds;
  }

  double cpuMicros() {
    return cpuSeconds * 1e6 / items;
  }
}
