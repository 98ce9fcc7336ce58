package io.icewake.it.bench;

import io.icewake.index.IndexOptions;
import io.icewake.index.IndexOptions.Mode;
import java.io.IOException;
import java.time.Clock;
import java.util.Random;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.iceberg.FileScanTask;

/** What it saves to write hot rows to files of their own. */
record HotRowSplit(Plan plan, Report report) {
  /**
   * Megabytes to rewrite. The copy's files are the same either way, so only {@code withCopy} has
   * them.
   */
  private record Dirty(double all, double half, double withCopy) {}

  void run() throws IOException {
    int rows = plan.sized(1_000_000, 10_000);
    int busy = rows / 5000;
    report.table("MB to rewrite", "to clear all deletes", "half of them", "all, the copy's too");
    Dirty zipf = compare("Zipf updates", rows, 0, () -> new Zipf(rows)::next);
    Dirty inserts =
        compare(
            "inserts beside busy rows",
            rows,
            80,
            () -> new Random(3).ints(0, busy).iterator()::nextInt);
    report.target("bytes to rewrite, parted to not: Zipf updates", zipf.all, Target.atMost(0.5));
    report.figure("the same, to clear half of the deletes", zipf.half);
    report.target(
        "bytes to rewrite, parted to not: inserts beside busy rows",
        inserts.all,
        Target.atMost(0.5));
  }

  /** Returns the ratios of parted to not parted. */
  private Dirty compare(String name, int rows, int insertPercent, Supplier<IntSupplier> updated)
      throws IOException {
    Dirty parted = measure(Mode.ON, rows, insertPercent, updated.get());
    report.row(name + ", parted", parted.all, parted.half, parted.withCopy);
    Dirty mixed = measure(Mode.OFF, rows, insertPercent, updated.get());
    report.row(name + ", not parted", mixed.all, mixed.half, mixed.withCopy);
    return new Dirty(
        parted.all / mixed.all, parted.half / mixed.half, parted.withCopy / mixed.withCopy);
  }

  private Dirty measure(Mode frequency, int rows, int insertPercent, IntSupplier updated)
      throws IOException {
    Model model = new Model(rows);
    try (WriterFixture lake =
        new WriterFixture(plan, model, new IndexOptions(frequency, Mode.ON), Clock.systemUTC())) {
      long copy = lake.table().currentSnapshot().sequenceNumber();
      for (int commit = 0; commit < plan.sized(40, 5); commit++) {
        lake.commit(
            IntStream.range(0, plan.sized(20_000, 2000))
                .mapToObj(
                    at ->
                        at % 100 < insertPercent
                            ? model.insert()
                            : model.update(updated.getAsInt()))
                .toList());
      }
      lake.check(model.digest());
      LiveFiles files = LiveFiles.of(lake.table());
      Predicate<FileScanTask> streamed = task -> task.file().dataSequenceNumber() > copy;
      return new Dirty(
          files.dirtyBytes(streamed, 1) / 1e6,
          files.dirtyBytes(streamed, 0.5) / 1e6,
          files.dirtyBytes(task -> true, 1) / 1e6);
    }
  }
}
