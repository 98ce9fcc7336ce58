package io.icewake.it.bench;

import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** How many skewed updates find their row, when the index has room for a tenth of the keys. */
final class Evictions {
  private static final int BYTES_PER_ENTRY = 24;
  private static final int SWEEPS = 10;

  private record Shares(double plain, double amongSweeps) {}

  private final Report report;
  private final int rows;
  private final int room;
  private final int[] updates;

  Evictions(Plan plan, Report report) {
    this.report = report;
    rows = plan.sized(10_000_000, 50_000);
    room = rows / 10;
    updates = IntStream.generate(new Zipf(rows)::next).limit(rows).toArray();
  }

  void run() {
    report.table("% of Zipf updates with no equality delete", "alone", "among sweeps");
    Shares both = measure("icewake", () -> index(true, true));
    measure("change counts off", () -> index(false, true));
    measure("filter off", () -> index(true, false));
    measure("both off", () -> index(false, false));
    Shares lru = measure("plain LRU", () -> new PlainCache(rows, room, true)::upsert);
    Shares fifo = measure("plain FIFO", () -> new PlainCache(rows, room, false)::upsert);
    report.target("Zipf updates with no equality delete, %", both.plain, Target.atLeast(80));
    report.target("the same, to LRU", both.plain / lru.plain, Target.atLeast(1));
    report.target("the same, to FIFO", both.plain / fifo.plain, Target.atLeast(1));
    report.figure("among sweeps, to LRU", both.amongSweeps / lru.amongSweeps);
    report.figure("among sweeps, to FIFO", both.amongSweeps / fifo.amongSweeps);
  }

  private IntPredicate index(boolean frequency, boolean membership) {
    return new CheckedIndex(rows, rows, (long) BYTES_PER_ENTRY * room, frequency, membership)
        ::upsert;
  }

  private Shares measure(String name, Supplier<IntPredicate> policy) {
    IntPredicate table = policy.get();
    Shares shares = new Shares(share(table, 0, updates.length), amongSweeps(table));
    report.row(name, shares.plain, shares.amongSweeps);
    return shares;
  }

  /** A batch job walks the whole table, and pauses ten times for skewed updates, which count. */
  private double amongSweeps(IntPredicate table) {
    int burst = updates.length / 100;
    double sum = 0;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
      IntStream.range(sweep * room, (sweep + 1) * room).forEach(table::test);
      sum += share(table, sweep * burst, (sweep + 1) * burst);
    }
    return sum / SWEEPS;
  }

  private double share(IntPredicate table, int from, int to) {
    return 100.0 * Arrays.stream(updates, from, to).filter(table).count() / (to - from);
  }
}
