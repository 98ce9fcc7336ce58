package io.icewake.it.bench;

import io.icewake.config.SourceReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.apache.iceberg.FileContent;

/** One scenario's first copy and drain: icewake beside the source's limits and its peers. */
final class Ingest {
  private static final String LIMIT = "the source's limit";
  private static final String DEBEZIUM = "Debezium into a counter";
  private static final String FLINK = "Flink CDC into Iceberg";
  private static final String EMBEDDED = "icewake, reader: debezium";
  private static final String ICEWAKE = "icewake";
  private static final List<String> CONTENDERS = List.of(LIMIT, DEBEZIUM, FLINK, EMBEDDED, ICEWAKE);

  private final Plan plan;
  private final Report report;
  private final Scenario scenario;
  private final PostgresWorkload source;
  private final Replay replay;
  private final Map<String, Run> copies = new LinkedHashMap<>();
  private final Map<String, Run> drains = new LinkedHashMap<>();
  private final Map<String, String> remarks = new LinkedHashMap<>();
  private final Map<String, double[]> layouts = new LinkedHashMap<>();
  private Run rebuild = Run.NONE;

  Ingest(Plan plan, Report report, Scenario scenario, PostgresWorkload source) throws IOException {
    this.plan = plan;
    this.report = report;
    this.scenario = scenario;
    this.source = source;
    this.replay = new Replay(plan, report, source);
  }

  void run() throws Exception {
    try {
      copy();
      drain();
    } finally {
      reportContenders();
      if (scenario == Scenario.REFERENCE) {
        reportReference();
      } else if (scenario == Scenario.LARGE_TABLE) {
        reportRebuild();
      }
    }
  }

  Daemon daemon() {
    return replay.daemon();
  }

  AuditCost audit() {
    return new AuditCost(plan, report, source, replay);
  }

  double drainRate() {
    return drain(ICEWAKE).rate();
  }

  void compareCpu(Ingest reference) {
    double width = (double) source.shape().kinds().size() / Shape.REFERENCE.kinds().size();
    report.target(
        scenario.part + ": CPU a copied value, to the reference",
        copy(ICEWAKE).cpuMicros() / width / reference.copy(ICEWAKE).cpuMicros(),
        Target.atMost(1.5));
    report.target(
        scenario.part + ": CPU a changed value, to the reference",
        drain(ICEWAKE).cpuMicros() / width / reference.drain(ICEWAKE).cpuMicros(),
        Target.atMost(1.5));
  }

  private void copy() throws Exception {
    limit(copies, source::copyIntoNothing);
    copies.put(ICEWAKE, Run.median("copy", runs(), report, replay::copy));
    if (hasPeers()) {
      peer(copies, DEBEZIUM, "copy", Peers::debeziumCopy);
      peer(copies, FLINK, "copy", Peers::flinkCopy);
    }
    if (scenario == Scenario.LARGE_TABLE) {
      source.change(scenario.mix, 1);
      report.attempt("index rebuild", () -> rebuild = drainNatively("restart"));
    }
  }

  private void drain() throws Exception {
    report.progress("writing the backlog");
    source.change(scenario.mix, scenario.changes(plan) - (int) source.changes());
    limit(drains, replay::drainIntoNothing);
    if (hasPeers()) {
      peer(drains, DEBEZIUM, "drain", Peers::debeziumDrain);
      peer(drains, FLINK, "drain", Peers::flinkDrain);
      inspect(FLINK);
    }
    if (scenario == Scenario.REFERENCE) {
      measure(drains, EMBEDDED, () -> replay.drain(SourceReader.DEBEZIUM));
    }
    drains.put(ICEWAKE, drainNatively("drain"));
    inspect(ICEWAKE);
  }

  private Run drainNatively(String what) throws Exception {
    return Run.median(what, runs(), report, () -> replay.drain(SourceReader.NATIVE));
  }

  private int runs() {
    return scenario.isVariant() ? plan.slowRuns() : plan.runs();
  }

  private boolean hasPeers() {
    return plan.peers() && !scenario.isVariant();
  }

  /**
   * A limit is the best that the source can do, so the quickest pass counts. It takes several,
   * since the server often sends the log at half its best rate for a whole pass.
   */
  private void limit(Map<String, Run> runs, Callable<Run> once) {
    for (int pass = 0; pass < (scenario.isVariant() ? 2 : 5); pass++) {
      report.attempt(
          LIMIT,
          () ->
              runs.merge(
                  LIMIT,
                  Run.median(LIMIT, 1, report, once),
                  (best, next) -> next.rate() > best.rate() ? next : best));
    }
  }

  private interface PeerRun {
    Run by(Peers peers) throws Exception;
  }

  private void peer(Map<String, Run> runs, String name, String phase, PeerRun once) {
    Peers peers =
        new Peers(
            plan,
            replay,
            text ->
                remarks.merge(
                    name,
                    phase + ": " + text,
                    (known, more) -> known.contains(more) ? known : known + "; " + more));
    measure(runs, name, () -> once.by(peers));
  }

  private void measure(Map<String, Run> runs, String name, Callable<Run> once) {
    report.attempt(name, () -> runs.put(name, Run.median(name, plan.slowRuns(), report, once)));
  }

  private void inspect(String name) {
    if (scenario == Scenario.REFERENCE && Double.isFinite(drain(name).rate())) {
      report.attempt("the table of " + name, () -> layouts.put(name, layout()));
    }
  }

  private double[] layout() throws IOException {
    Reader trino = replay.lake().trino();
    List<Double> scans =
        Stream.generate(() -> trino.scanSeconds(Shape.REFERENCE, Shape.table(0)))
            .limit(2L * plan.runs() + 3)
            .toList();
    LiveFiles files = LiveFiles.of(replay.lake().tables(Shape.REFERENCE).get(0));
    return new double[] {
      files.dataFiles(),
      files.deleteFiles(),
      files.deletes(FileContent.POSITION_DELETES),
      files.deletes(FileContent.EQUALITY_DELETES),
      files.bytes() / 1e6,
      Numbers.median(scans.subList(2, scans.size()))
    };
  }

  private void reportContenders() {
    report.table(
        "shape and contender",
        "copy, rows/s",
        "drain, changes/s",
        "CPU a row, µs",
        "CPU a change, µs",
        "peak, MB",
        "remark");
    for (String name : CONTENDERS) {
      if (copies.containsKey(name) || drains.containsKey(name) || remarks.containsKey(name)) {
        Run copy = copy(name);
        Run drain = drain(name);
        double peak =
            DoubleStream.of(copy.peakMb(), drain.peakMb())
                .filter(Double::isFinite)
                .max()
                .orElse(Double.NaN);
        List<String> cells = new ArrayList<>(List.of(scenario.part + ": " + name));
        DoubleStream.of(copy.rate(), drain.rate(), copy.cpuMicros(), drain.cpuMicros(), peak)
            .mapToObj(Numbers::text)
            .forEach(cells::add);
        cells.add(remarks.getOrDefault(name, ""));
        report.row(cells);
      }
    }
    share("copy, of COPY", ratio(copies, ICEWAKE, LIMIT), scenario.copyShare);
    share("drain, of the wire", ratio(drains, ICEWAKE, LIMIT), scenario.drainShare);
  }

  private void share(String what, double share, double least) {
    if (scenario.isVariant()) {
      report.figure(scenario.part + ": " + what, share);
    } else {
      report.target(scenario.part + ": " + what, share, Target.atLeast(least));
    }
  }

  private void reportReference() {
    report.target(
        "reference: copy, to Debezium", ratio(copies, ICEWAKE, DEBEZIUM), Target.atLeast(4));
    report.target(
        "reference: drain, to Debezium", ratio(drains, ICEWAKE, DEBEZIUM), Target.atLeast(1.2));
    report.target("reference: drain, to Flink", ratio(drains, ICEWAKE, FLINK), Target.atLeast(2));
    report.target(
        "reference: drain with reader: debezium, to Debezium",
        ratio(drains, EMBEDDED, DEBEZIUM),
        Target.atLeast(0.8));
    report.target(
        "reference: start to first change read, s",
        drain(ICEWAKE).startSeconds(),
        Target.atMost(3));
    report.table(
        "the reference after the drain",
        "data files",
        "delete files",
        "position deletes",
        "equality deletes",
        "MB",
        "Trino's scan, s");
    layouts.forEach((name, figures) -> report.row("by " + name, figures));
    report.write(
        "ingest.svg",
        new Chart()
            .panel("First copy, rows a second", charted(copies))
            .panel("Draining a backlog, changes a second", charted(drains))
            .svg());
  }

  private void reportRebuild() {
    double rate = source.rows() / rebuild.seconds();
    report.figure("large-table: index rebuild, rows/s", rate);
    report.target(
        "large-table: index rebuild, to the copy", rate / copy(ICEWAKE).rate(), Target.atLeast(5));
  }

  private static Map<String, Run> charted(Map<String, Run> runs) {
    Map<String, Run> bars = new LinkedHashMap<>();
    CONTENDERS.stream()
        .filter(name -> Double.isFinite(runs.getOrDefault(name, Run.NONE).rate()))
        .forEach(name -> bars.put(name, runs.get(name)));
    return bars;
  }

  private Run copy(String name) {
    return copies.getOrDefault(name, Run.NONE);
  }

  private Run drain(String name) {
    return drains.getOrDefault(name, Run.NONE);
  }

  private static double ratio(Map<String, Run> runs, String name, String other) {
    return runs.getOrDefault(name, Run.NONE).rate() / runs.getOrDefault(other, Run.NONE).rate();
  }
}
