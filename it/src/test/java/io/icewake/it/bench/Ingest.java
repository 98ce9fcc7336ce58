package io.icewake.it.bench;

import io.icewake.config.SourceReader;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.PostgresServer;
import java.io.IOException;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.iceberg.FileContent;

/** From PostgreSQL to Iceberg: icewake beside the source's limits and its peers. */
final class Ingest {
  private static final String ICEWAKE = "icewake";
  private static final String DEBEZIUM = "Debezium into a counter";
  private static final String EMBEDDED = "icewake, reader: debezium";
  private static final String FLINK = "Flink CDC into Iceberg";
  private static final String COPY = "binary COPY into nothing";
  private static final String LOG = "pg_recvlogical into nothing";

  private final Plan plan;
  private final Report report;
  private final int rows;
  private final Map<String, Run> copies = new LinkedHashMap<>();
  private final Map<String, Run> drains = new LinkedHashMap<>();
  private final Map<String, double[]> results = new LinkedHashMap<>();
  private Run referenceCopy = Run.NONE;
  private PostgresServer server;
  private PostgresWorkload reference;
  private Daemon mirror;

  Ingest(Plan plan, Report report) {
    this.plan = plan;
    this.report = report;
    this.rows = plan.sized(1_000_000, 2000);
  }

  void run() {
    try {
      report.part("copy", this::copy);
      report.part("drain", this::drain);
      report.part(
          "latency",
          () -> new Latency(plan, report, reference, mirror).run(drains.get(ICEWAKE).rate() / 4));
      report.part("shapes", this::shapes);
    } finally {
      if (server != null) {
        server.close();
      }
    }
    if (!copies.isEmpty() || !drains.isEmpty()) {
      report.write(
          "ingest.svg",
          new Chart()
              .panel("First copy, rows a second", copies)
              .panel("Draining a backlog, changes a second", drains)
              .svg());
    }
  }

  private PostgresWorkload shop(Shape shape, int rowsOfEach) throws SQLException {
    if (server == null) {
      server =
          PostgresServer.start(
              18,
              "shared_buffers = 512MB",
              "maintenance_work_mem = 512MB",
              "max_wal_size = 16GB",
              "autovacuum = off",
              "jit = off");
      // Flink's driver refuses the tests' login, which has fewer rounds than SCRAM's usual.
      server
          .database("postgres")
          .execute("alter role postgres password '%s'".formatted(server.password()));
    }
    report.progress("loading %,d rows into %d tables", rowsOfEach * shape.tables(), shape.tables());
    return new PostgresWorkload(server, shape, rowsOfEach);
  }

  private void copy() throws Exception {
    try (PostgresWorkload workload = shop(Shape.REFERENCE, 5 * rows)) {
      Daemon daemon = new Daemon(plan, workload);
      SourceLimits limits = new SourceLimits(workload);
      limits.copy();
      measure(copies, COPY, plan.runs(), limits::copy);
      if (plan.peers()) {
        measure(
            copies, DEBEZIUM, plan.slowRuns(), new Peers(plan, workload, daemon)::debeziumSnapshot);
        workload.database().execute("drop publication if exists " + daemon.name());
      }
      Run ours = Run.median(ICEWAKE, plan.runs(), report, daemon::copy);
      copies.put(ICEWAKE, ours);
      table("rows/s", copies);
      report.target(
          "first copy, to Debezium's snapshot", ratio(copies, DEBEZIUM), Target.atLeast(4));
      report.target("first copy, to binary COPY", ratio(copies, COPY), Target.atLeast(0.3));
      report.target(
          "peak resident memory in the first copy, MB", ours.peakMb(), Target.atMost(700));
      workload.change(Traffic.TRANSACTION);
      double rebuilt =
          workload.rows() / Run.median("restart", plan.runs(), report, daemon::drain).seconds();
      report.figure("index rebuild, rows/s", rebuilt);
      report.target("index rebuild, to the first copy", rebuilt / ours.rate(), Target.atLeast(5));
    }
  }

  private void drain() throws Exception {
    reference = shop(Shape.REFERENCE, rows);
    mirror = new Daemon(plan, reference);
    referenceCopy =
        Run.median(
            "copy", plan.parts().contains("shapes") ? plan.slowRuns() : 1, report, mirror::copy);
    reference.change(rows);
    String end = reference.database().value("select pg_current_wal_lsn()");
    Callable<Run> log = () -> new SourceLimits(reference).log(mirror, end);
    log.call();
    measure(drains, LOG, plan.runs(), log);
    if (plan.peers()) {
      Peers peers = new Peers(plan, reference, mirror);
      measure(drains, DEBEZIUM, plan.slowRuns(), peers::debeziumStream);
      measure(drains, FLINK, plan.slowRuns(), peers::flink);
      if (drains.containsKey(FLINK)) {
        inspect(FLINK);
      }
    }
    measure(drains, EMBEDDED, plan.slowRuns(), () -> mirror.drain(SourceReader.DEBEZIUM));
    Run ours = Run.median(ICEWAKE, plan.runs(), report, mirror::drain);
    drains.put(ICEWAKE, ours);
    inspect(ICEWAKE);
    table("changes/s", drains);
    report.table(
        "the table afterwards",
        "data files",
        "delete files",
        "position deletes",
        "equality deletes",
        "MB",
        "Trino's scan, s");
    results.forEach(report::row);
    report.target("drain, to Debezium", ratio(drains, DEBEZIUM), Target.atLeast(1.2));
    report.target("drain, to pg_recvlogical", ratio(drains, LOG), Target.atLeast(0.5));
    report.target("drain, to Flink", ratio(drains, FLINK), Target.atLeast(2));
    report.target("peak resident memory in the drain, MB", ours.peakMb(), Target.atMost(700));
    report.target("start to first change read, s", ours.startSeconds(), Target.atMost(3));
    Run embedded = drains.getOrDefault(EMBEDDED, Run.NONE);
    report.target(
        "drain with reader: debezium, to Debezium",
        embedded.rate() / drains.getOrDefault(DEBEZIUM, Run.NONE).rate(),
        Target.atLeast(0.8));
    report.target(
        "peak resident memory with reader: debezium, MB", embedded.peakMb(), Target.atMost(700));
  }

  private void inspect(String name) throws IOException {
    Reader trino = mirror.trino();
    List<Double> scans =
        Stream.generate(() -> trino.scanSeconds(Shape.REFERENCE, Shape.table(0)))
            .limit(2L * plan.runs())
            .toList();
    LiveFiles files = LiveFiles.of(new WarehouseReader(mirror.warehouse()).table(Shape.table(0)));
    results.put(
        name,
        new double[] {
          files.dataFiles(),
          files.deleteFiles(),
          files.deletes(FileContent.POSITION_DELETES),
          files.deletes(FileContent.EQUALITY_DELETES),
          files.bytes() / 1e6,
          Numbers.median(scans.subList(plan.runs(), scans.size()))
        });
  }

  /** All but the first have as many values as the reference, so the JIT's share is the same. */
  private void shapes() {
    Shape base = Shape.REFERENCE;
    int tables = Math.min(200, rows / 500);
    int wideRows = Math.max(500, rows / 100 * base.kinds().size());
    report.attempt("ten times the rows", () -> shape("ten times the rows", base, 10 * rows, rows));
    report.attempt(
        "many tables",
        () -> shape(tables + " tables", base.withTables(tables), rows / tables, rows));
    report.attempt(
        "100 columns", () -> shape("100 columns", base.withColumns(100), wideRows, wideRows));
    report.attempt(
        "uuid keys", () -> shape("uuid keys", base.withKey(ColumnKind.UUID_KEY), rows, rows));
  }

  private void shape(String name, Shape shape, int rowsOfEach, int changes) throws Exception {
    try (PostgresWorkload workload = shop(shape, rowsOfEach)) {
      Daemon daemon = new Daemon(plan, workload);
      Run copy = Run.median("copy", plan.slowRuns(), report, daemon::copy);
      workload.change(changes);
      Run drain = Run.median("drain", plan.slowRuns(), report, daemon::drain);
      double width = (double) shape.kinds().size() / Shape.REFERENCE.kinds().size();
      report.target(
          name + ": CPU a copied value, to the reference",
          copy.cpuMicros() / width / referenceCopy.cpuMicros(),
          Target.atMost(1.5));
      report.target(
          name + ": CPU a changed value, to the reference",
          drain.cpuMicros() / width / drains.get(ICEWAKE).cpuMicros(),
          Target.atMost(1.5));
      report.figure(name + ": peak resident memory, MB", Math.max(copy.peakMb(), drain.peakMb()));
    }
  }

  private void measure(Map<String, Run> runs, String name, int times, Callable<Run> once) {
    report.attempt(name, () -> runs.put(name, Run.median(name, times, report, once)));
  }

  private void table(String unit, Map<String, Run> runs) {
    report.table("", unit, "CPU for each, microseconds", "peak memory, MB", "start-up, s");
    runs.forEach(
        (name, run) ->
            report.row(name, run.rate(), run.cpuMicros(), run.peakMb(), run.startSeconds()));
  }

  private static double ratio(Map<String, Run> runs, String other) {
    return runs.get(ICEWAKE).rate() / runs.getOrDefault(other, Run.NONE).rate();
  }
}
