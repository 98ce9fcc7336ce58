package io.icewake.it.bench;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** From a commit in the source to its snapshot in the catalog, under a steady load. */
record Latency(Plan plan, Report report, PostgresWorkload shop, Daemon daemon) {
  private record Commit(long lsn, long nanos) {}

  void run(double changesPerSecond) throws Exception {
    double perSecond = changesPerSecond / Traffic.TRANSACTION;
    int counted = Math.max(10, (int) (perSecond * plan.sized(30, 3)));
    int total = counted + counted / 3;
    Queue<Commit> waiting = new ConcurrentLinkedQueue<>();
    List<Double> delays = new ArrayList<>();
    FutureTask<Double> load = new FutureTask<>(() -> load(total, perSecond, waiting::add));
    try (ChildProcess child = daemon.start("commit: {interval: 1s}");
        Positions positions = new Positions(daemon.warehouse())) {
      child.awaitLine(Daemon.READY);
      new Thread(load, "application").start();
      child.await(
          "every transaction",
          () -> {
            long position = positions.now().get(Shape.table(0));
            while (!waiting.isEmpty() && waiting.peek().lsn <= position) {
              delays.add(Numbers.secondsSince(waiting.remove().nanos));
            }
            return load.isDone() && load.get() > 0 && waiting.isEmpty();
          });
      child.stop();
    }
    daemon.check();
    List<Double> sorted = delays.subList(total - counted, total).stream().sorted().toList();
    report.figure("a quarter of the drain's rate, changes/s", changesPerSecond);
    report.figure("the load that the source kept up, changes/s", load.get());
    report.figure("commit to visible, median, s", Numbers.median(sorted));
    report.target(
        "commit to visible, 99th percentile, s",
        sorted.get((int) Math.ceil(0.99 * counted) - 1),
        Target.atMost(2));
  }

  /** Returns the changes per second that it made. */
  private double load(int transactions, double perSecond, Consumer<Commit> committed)
      throws SQLException {
    long start = System.nanoTime();
    for (int done = 0; done < transactions; done++) {
      LockSupport.parkNanos(start + (long) (done * 1e9 / perSecond) - System.nanoTime());
      committed.accept(new Commit(shop.transact(), System.nanoTime()));
    }
    return transactions * Traffic.TRANSACTION / Numbers.secondsSince(start);
  }
}
