package io.icewake.it.bench;

import io.icewake.it.bench.Traffic.Mix;

/** How much the daemon reads to commit a few updates that are scattered over a fresh copy. */
record Reads(Plan plan, Report report) {
  private static final Mix SCATTERED = Mix.updates(10);

  /** The index has the least memory allowed, so that it has forgotten nearly every key. */
  void lookups(String keys, PostgresWorkload source) throws Exception {
    report.target(
        "lookups: read for each commit, " + keys + " keys, MB",
        bytesOfCommit(source, "index: {deletes: position, memory: 64KiB}") / 1e6,
        Target.atMost(2));
  }

  void largeValues(PostgresWorkload source) throws Exception {
    report.target(
        "large-values: read for each update, kB",
        bytesOfCommit(source, "") / SCATTERED.size() / 1e3,
        Target.atMost(150));
  }

  /**
   * The first commits do not count, since they build the index and load classes. Nor does the pause
   * after them, in which the copy's files are merged.
   */
  private double bytesOfCommit(PostgresWorkload source, String settings) throws Exception {
    Daemon daemon = new Daemon(plan, report, source, new LocalLake(plan));
    try (ChildProcess child = daemon.startAnew("commit: {interval: 200ms}\n" + settings)) {
      daemon.awaitCopy(child);
      commit(daemon, child, plan.sized(12, 1));
      child.pause(plan.period(15));
      int commits = plan.sized(30, 2);
      double before = child.bytesRead();
      commit(daemon, child, commits);
      double bytes = child.bytesRead() - before;
      daemon.finish(child);
      return bytes / commits;
    }
  }

  private static void commit(Daemon daemon, ChildProcess child, int times) throws Exception {
    for (int done = 0; done < times; done++) {
      daemon.source().transact(0, SCATTERED);
      daemon.awaitCaughtUp(child);
    }
  }
}
