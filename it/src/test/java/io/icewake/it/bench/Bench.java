package io.icewake.it.bench;

import io.icewake.it.harness.TestHarness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line of bin/bench. */
@CommandLine.Command(
    name = "bin/bench",
    description = "Measures icewake against its targets. docs/performance.md has the method.",
    sortOptions = false,
    footer = {
      "",
      "Suites and their parts:",
      "  ingest        reference, tables, documents, wide, uuid-keys, large-table",
      "  operation     latency, busy-tables, remote-store, idle-tables,",
      "                large-values, lookups, audit",
      "  maintenance   upkeep",
      "  library       writer, allocations, changes",
      "  synopses      evictions, new-keys, parting, index-size",
      "  mysql         mysql",
      "  sink          sink",
      "",
      "Exits 1 if a result was wrong or a part failed. A missed target is only reported."
    })
public final class Bench implements Callable<Integer> {
  private static final Map<String, List<String>> SUITES =
      new TreeMap<>(
          Map.of(
              "synopses",
              List.of("evictions", "new-keys", "parting", "index-size"),
              "maintenance",
              List.of("upkeep"),
              "library",
              List.of("writer", "allocations", "changes"),
              "mysql",
              List.of("mysql"),
              "sink",
              List.of("sink"),
              "ingest",
              Stream.of(Scenario.values()).map(scenario -> scenario.part).toList(),
              "operation",
              List.of(
                  "latency",
                  "busy-tables",
                  "remote-store",
                  "idle-tables",
                  "large-values",
                  "lookups",
                  "audit")));

  @CommandLine.Spec private CommandLine.Model.CommandSpec command;

  @Parameters(paramLabel = "SUITE", description = "A suite, or one of its parts. Default: all.")
  private List<String> names = new ArrayList<>();

  @Option(names = "--scale", description = "A share of the full sizes, such as 0.01. Default: 1.")
  private double scale = 1;

  @Option(names = "--runs", description = "How many runs give a median. Default: 3.")
  private int runs = 3;

  @Option(names = "--slow-runs", description = "The same for the peers and the variants.")
  private Integer slowRuns;

  @Option(names = "--no-peers", description = "Leave out Debezium's engine and Flink.")
  private boolean noPeers;

  @Option(names = "--results", description = "Where the tables go. Default: it/target/bench.")
  private Path results = TestHarness.CHECKOUT.resolve("it/target/bench");

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this.")
  private boolean help;

  public static void main(String[] arguments) {
    System.exit(run(arguments));
  }

  static int run(String... arguments) {
    return new CommandLine(new Bench()).execute(arguments);
  }

  @Override
  public Integer call() throws IOException {
    if (!(scale > 0) || runs < 1 || (slowRuns != null && slowRuns < 1)) {
      throw refusal("The scale and the numbers of runs must be positive.");
    }
    Set<String> parts = parts();
    Path folder = Path.of(System.getProperty("bench.caller", "")).resolve(results);
    Path scratch = Files.createTempDirectory("icewake-bench").toRealPath();
    Plan plan = new Plan(parts, scale, runs, slowRuns == null ? runs : slowRuns, !noPeers, scratch);
    Report report = new Report(Files.createDirectories(folder), plan);
    try {
      new PostgresParts(plan, report).run();
      report.part("mysql", () -> new MysqlIngest(plan, report).run());
      report.part("writer", () -> new WriterAlone(plan, report).run());
      report.part("allocations", () -> new Allocations(plan, report).run());
      report.part("upkeep", () -> new LongRun(plan, report).run());
      report.part("changes", () -> new Changes(plan, report).run());
      report.part("sink", () -> new SinkTasks(plan, report).run());
      report.part("evictions", () -> new Evictions(plan, report).run());
      report.part("new-keys", () -> new NewKeys(plan, report).run());
      report.part("parting", () -> new HotRowSplit(plan, report).run());
      report.part("index-size", () -> new IndexSize(plan, report).run());
    } finally {
      Folders.delete(scratch);
    }
    return report.finish() ? 0 : 1;
  }

  private Set<String> parts() {
    Set<String> parts = new HashSet<>();
    for (String name : names.isEmpty() ? SUITES.keySet() : names) {
      if (!SUITES.containsKey(name) && SUITES.values().stream().noneMatch(s -> s.contains(name))) {
        throw refusal("There is no suite or part '" + name + "'.");
      }
      parts.addAll(SUITES.getOrDefault(name, List.of(name)));
    }
    // These go on from the reference's rate and its backlog.
    if (parts.contains("latency") || parts.contains("audit")) {
      parts.add("reference");
    }
    return parts;
  }

  private CommandLine.ParameterException refusal(String message) {
    return new CommandLine.ParameterException(command.commandLine(), message);
  }
}
