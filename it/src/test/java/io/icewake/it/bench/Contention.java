package io.icewake.it.bench;

import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The writer's rate while another thread compacts its table without a break, and while none does.
 */
record Contention(
    Plan plan,
    Report report,
    Lake lake,
    MaintenanceOptions limits,
    Supplier<List<RowChange>> batches) {

  /** Does whatever is due, on this thread. */
  static void maintain(TableWriter writer, MaintenanceOptions limits) {
    Optional<MaintenanceJob> job;
    while ((job = writer.planMaintenance(limits, false)).isPresent()) {
      job.get().run(() -> {});
      writer.finishMaintenance(job.get());
    }
  }

  void run() {
    List<Double> alone = new ArrayList<>();
    List<Double> contended = new ArrayList<>();
    for (int run = 0; run <= plan.runs(); run++) {
      Quiet.await();
      contended.add(rate(true));
      alone.add(rate(false));
      maintain(lake.writer(), limits);
    }
    double base = Numbers.median(alone.subList(1, alone.size()));
    report.figure("the writer's rate with no compaction, changes/s", base);
    report.target(
        "its rate during compaction, to that",
        Numbers.median(contended.subList(1, contended.size())) / base,
        Target.atLeast(0.7));
  }

  /** The time includes planning and handing over, which fall to the writer's thread. */
  private double rate(boolean compact) {
    TableWriter writer = lake.writer();
    List<List<RowChange>> work = Stream.generate(batches).limit(plan.sized(30, 4)).toList();
    CompletableFuture<MaintenanceJob> running = null;
    long start = System.nanoTime();
    for (List<RowChange> batch : work) {
      if (running != null && running.isDone()) {
        writer.finishMaintenance(running.join());
        running = null;
      }
      if (compact && running == null) {
        running =
            inBackground(
                writer
                    .planMaintenance(limits, true)
                    .orElseThrow(() -> new AssertionError("Nothing to compact")));
      }
      lake.commit(batch);
    }
    double seconds = Numbers.secondsSince(start);
    if (running != null) {
      writer.finishMaintenance(running.join());
    }
    return work.stream().mapToInt(List::size).sum() / seconds;
  }

  private static CompletableFuture<MaintenanceJob> inBackground(MaintenanceJob job) {
    return CompletableFuture.supplyAsync(
        () -> {
          job.run(() -> {});
          return job;
        },
        work -> new Thread(work, "compaction").start());
  }
}
