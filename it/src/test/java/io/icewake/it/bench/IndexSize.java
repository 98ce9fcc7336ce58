package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.index.KeyKind;
import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import java.util.Arrays;
import java.util.function.LongUnaryOperator;

/** What a loaded index keeps on the heap. */
record IndexSize(Plan plan, Report report) {
  private static final int BATCH = 8192;
  private static final int FILE_ROWS = 256 * BATCH;

  void run() {
    int rows = plan.sized(10_000_000, 100_000);
    int serial = plan.sized(100_000_000, 1_000_000);
    report.target(
        "index bytes a key, random 64-bit keys",
        bytes(KeyKind.INTEGER, rows, CheckedIndex::key) / rows,
        Target.atMost(24));
    report.target(
        "index bytes a key, other keys",
        bytes(KeyKind.HASHED, rows, CheckedIndex::key) / rows,
        Target.atMost(36));
    double packed = bytes(KeyKind.INTEGER, serial, row -> row);
    report.target("index bytes a key, ascending keys", packed / serial, Target.atMost(2));
    report.target(
        "index MB, " + Numbers.text(serial) + " ascending keys", packed / 1e6, Target.atMost(200));
  }

  private static double bytes(KeyKind kind, int rows, LongUnaryOperator low) {
    LongUnaryOperator high = row -> kind == KeyKind.INTEGER ? 0 : CheckedIndex.key(~row);
    long[] highs = new long[BATCH];
    long[] lows = new long[BATCH];
    long before = usedHeap();
    try (TableIndex index = new IndexBudget(64L * rows).open(kind, DeleteStrategy.ADAPTIVE)) {
      index.expect(rows);
      for (int first = 0; first < rows; first += BATCH) {
        int start = first;
        Arrays.setAll(highs, at -> high.applyAsLong(start + at));
        Arrays.setAll(lows, at -> low.applyAsLong(start + at));
        int count = Math.min(BATCH, rows - first);
        index.load(first / FILE_ROWS, first % FILE_ROWS, highs, lows, count, position -> false);
      }
      long after = usedHeap();
      assertThat(index.stats().keys()).as("indexed rows").isEqualTo(rows);
      for (int row = 0; row < rows; row += 997) {
        assertThat(index.peek(high.applyAsLong(row), low.applyAsLong(row)))
            .isEqualTo(Place.of(row / FILE_ROWS, row % FILE_ROWS));
      }
      return after - before;
    }
  }

  /** The serial collector leaves some garbage in place, except in every fourth collection. */
  private static long usedHeap() {
    long least = Long.MAX_VALUE;
    for (int collection = 0; collection < 4; collection++) {
      System.gc();
      least =
          Math.min(least, Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
    }
    return least;
  }
}
