package io.icewake.it.bench;

import io.icewake.config.SourceReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** What the audit costs on the reference table: by itself, and while a backlog is drained. */
record AuditCost(Plan plan, Report report, PostgresWorkload source, Replay replay) {
  /** Every slice is overdue, so only the duty holds the audit back. */
  private static final String ALWAYS = "audit: {every: 1s}";

  private static final String FLAT_OUT = "audit: {every: 1s, duty: 100%}";
  private static final String OFF = "audit: {every: \"off\"}";

  /** The server's own counts, so they include the digests' walk of the index. */
  private static final String COUNTERS =
      """
      select (select sum(seq_tup_read + idx_tup_fetch) from pg_stat_user_tables), sum(total_exec_time) / 1000
      from pg_stat_statements where dbid = (select oid from pg_database where datname = current_database())""";

  void run() throws Exception {
    List<Double> ratios = new ArrayList<>();
    for (int run = 0; run < plan.runs(); run++) {
      double without = replay.drain(SourceReader.NATIVE, OFF).rate();
      ratios.add(replay.drain(SourceReader.NATIVE, ALWAYS).rate() / without);
    }
    source.database().execute("create extension if not exists pg_stat_statements");
    report.table(
        "audit of an idle table",
        "rows/s",
        "source's time, share of one connection",
        "source's time a row, µs",
        "daemon's CPU a row, µs");
    measure("duty 2%", ALWAYS);
    measure("duty 100%", FLAT_OUT);
    report.target(
        "audit: drain, to the drain without it", Numbers.median(ratios), Target.atLeast(0.9));
  }

  private void measure(String name, String settings) throws Exception {
    try (ChildProcess child = replay.daemon().start(SourceReader.NATIVE, settings)) {
      child.awaitLine(Daemon.READY);
      ChildProcess.Mark begun = child.pause(Duration.ofMillis(plan.sized(10_000, 200)));
      double[] before = counters();
      ChildProcess.Mark ended = child.pause(Duration.ofMillis(plan.sized(40_000, 1000)));
      double[] after = counters();
      Run run = child.between(begun, ended, (long) (after[0] - before[0]));
      double busy = after[1] - before[1];
      report.row(
          name,
          run.rate(),
          busy / run.seconds(),
          busy * 1e6 / (after[0] - before[0]),
          run.cpuMicros());
      if (child.hasPrinted("the audit repaired")) {
        throw child.inVain("an audit that finds nothing");
      }
      replay.daemon().finish(child);
    }
  }

  /** The rows that were read, and the seconds of all statements. */
  private double[] counters() {
    return source.database().query(COUNTERS).get(0).stream()
        .mapToDouble(Double::parseDouble)
        .toArray();
  }
}
