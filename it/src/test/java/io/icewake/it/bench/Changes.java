package io.icewake.it.bench;

import io.icewake.writer.RowChange;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.feed.Point;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;

/** Reading one small commit of a large table through the change feed, against scanning it all. */
record Changes(Plan plan, Report report) {
  private static final long MEMORY_BYTES = 256 << 20;

  void run() throws IOException {
    int rows = plan.sized(10_000_000, 20_000);
    int changes = 10 * plan.sized(100, 10);
    Model model = new Model(rows);
    // Each row changes once, so that its old values are known.
    int[] recent =
        new Random(1)
            .ints(rows - Math.max(rows / 100, 2 * changes * (plan.runs() + 1)), rows)
            .distinct()
            .limit((long) changes * (plan.runs() + 1))
            .toArray();
    List<Double> feed = new ArrayList<>();
    List<Double> scan = new ArrayList<>();
    try (WriterFixture lake = new WriterFixture(plan, model)) {
      for (int run = 0; run <= plan.runs(); run++) {
        List<Object[]> left = new ArrayList<>();
        List<Object[]> entered = new ArrayList<>();
        List<RowChange> batch = new ArrayList<>();
        for (int at = 0; at < changes; at++) {
          int n = recent[run * changes + at];
          RowChange change =
              at % 10 == 0 ? model.insert() : at % 10 == 1 ? model.delete(n) : model.update(n);
          batch.add(change);
          if (change instanceof RowChange.Insert insert) {
            entered.add(insert.row().clone());
          } else {
            left.add(Shape.REFERENCE.row(n, 0));
          }
          if (change instanceof RowChange.Update update) {
            entered.add(update.row().clone());
          }
        }
        lake.commit(batch);
        double seconds = feedSeconds(lake, left, entered);
        report.progress("the commit in %.3f s", seconds);
        if (run == 0) {
          // Also warms Iceberg's reader up, as that first read did the feed.
          lake.check(model.digest());
        } else {
          feed.add(seconds);
          scan.add(scanSeconds(lake, rows));
        }
      }
    }
    report.figure("a full scan with Iceberg's reader, s", Numbers.median(scan));
    report.figure("a commit of " + changes + " changes to recent rows, s", Numbers.median(feed));
    report.target(
        "the commit, to the full scan",
        Numbers.median(feed) / Numbers.median(scan),
        Target.atMost(0.1));
  }

  /** From loading the table to the last change. */
  private static double feedSeconds(
      WriterFixture lake, List<Object[]> left, List<Object[]> entered) {
    List<Object[]> before = new ArrayList<>();
    List<Object[]> after = new ArrayList<>();
    long start = System.nanoTime();
    Table table = lake.table();
    Point parent = new Point.Id(table.currentSnapshot().parentId());
    for (ChangeSet set : new ChangeFeed(table, MEMORY_BYTES).commits(parent, Point.Edge.LATEST)) {
      set.forEach(
          change -> {
            if (change.before() != null) {
              before.add(change.before().toArray());
            }
            if (change.after() != null) {
              after.add(change.after().toArray());
            }
          });
    }
    double seconds = Numbers.secondsSince(start);
    TableDigest.of(Shape.REFERENCE, left)
        .check("the old rows", TableDigest.of(Shape.REFERENCE, before));
    TableDigest.of(Shape.REFERENCE, entered)
        .check("the new rows", TableDigest.of(Shape.REFERENCE, after));
    return seconds;
  }

  /** It decodes every value, and does nothing with it. */
  private static double scanSeconds(WriterFixture lake, int rows) throws IOException {
    AtomicLong count = new AtomicLong();
    long start = System.nanoTime();
    try (CloseableIterable<Record> all =
        IcebergGenerics.read(lake.table()).reuseContainers().build()) {
      all.forEach(row -> count.incrementAndGet());
    }
    double seconds = Numbers.secondsSince(start);
    if (count.get() != rows) {
      throw new AssertionError("Wrong rows: the scan gave " + count + ", not " + rows);
    }
    return seconds;
  }
}
