package io.icewake.it.bench;

import io.icewake.testing.PostgresServer;
import java.sql.SQLException;
import java.util.EnumMap;
import java.util.Map;

/** The parts that run the daemon on PostgreSQL. They share one server, and each loaded database. */
final class PostgresParts {
  private final Plan plan;
  private final Report report;
  private final Map<Scenario, PostgresWorkload> loaded = new EnumMap<>(Scenario.class);
  private PostgresServer server;
  private Ingest reference;

  PostgresParts(Plan plan, Report report) {
    this.plan = plan;
    this.report = report;
  }

  void run() {
    try {
      // These come before the backlogs, which take the rows out of key order.
      Reads reads = new Reads(plan, report);
      report.part(
          "lookups",
          () -> {
            report.attempt("ascending", () -> reads.lookups("ascending", load(Scenario.REFERENCE)));
            reads.lookups("random", load(Scenario.UUID_KEYS));
          });
      report.part("large-values", () -> reads.largeValues(load(Scenario.DOCUMENTS)));
      for (Scenario scenario : Scenario.values()) {
        report.part(scenario.part, () -> ingest(scenario));
        if (scenario == Scenario.REFERENCE) {
          report.part("audit", () -> reference.audit().run());
          report.part("latency", () -> new Latency(plan, report).ofOneTable(reference));
        }
        if (loaded.containsKey(scenario)) {
          report.attempt("dropping " + scenario.part, loaded.remove(scenario)::close);
        }
      }
      report.part("busy-tables", () -> new Latency(plan, report).ofManyTables(server()));
      report.part("remote-store", () -> new RemoteStore(plan, report).run(server()));
      report.part("idle-tables", () -> new IdleTables(plan, report).run(server()));
    } finally {
      if (server != null) {
        server.close();
      }
    }
  }

  private void ingest(Scenario scenario) throws Exception {
    Ingest ingest = new Ingest(plan, report, scenario, load(scenario));
    if (scenario == Scenario.REFERENCE) {
      reference = ingest;
    }
    ingest.run();
    if (scenario.isVariant() && reference != null) {
      ingest.compareCpu(reference);
    }
  }

  private PostgresWorkload load(Scenario scenario) throws SQLException {
    if (!loaded.containsKey(scenario)) {
      report.progress("loading %s", scenario.part);
      loaded.put(
          scenario,
          new PostgresWorkload(server(), scenario.shape(plan), scenario.rowsOfEach(plan)));
    }
    return loaded.get(scenario);
  }

  private PostgresServer server() {
    if (server == null) {
      server =
          PostgresServer.start(
              18,
              "shared_buffers = 512MB",
              "maintenance_work_mem = 512MB",
              "max_wal_size = 16GB",
              "max_locks_per_transaction = 256",
              "shared_preload_libraries = pg_stat_statements",
              "autovacuum = off",
              "jit = off");
      // Flink's driver refuses the tests' login, which has fewer rounds than SCRAM's usual.
      server
          .database("postgres")
          .execute("alter role postgres password '%s'".formatted(server.password()));
      Wire.admit(server);
    }
    return server;
  }
}
