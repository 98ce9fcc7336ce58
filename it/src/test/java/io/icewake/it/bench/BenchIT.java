package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** At a tiny scale, whose timings mean nothing. */
class BenchIT {
  @TempDir Path folder;

  @Test
  @Timeout(value = 15, unit = TimeUnit.MINUTES)
  void aRunChecksItsResultsAndReportsEachFigureBesideItsTarget() throws IOException {
    int exit =
        Bench.run(
            "synopses",
            "changes",
            "mysql",
            "drain",
            "--scale=0.001",
            "--runs=1",
            "--no-peers",
            "--results=" + folder);

    assertThat(exit).isZero();
    assertThat(Files.readString(folder.resolve("targets.md")))
        .containsPattern("\\| the same, to LRU \\| [\\d.]+ \\| at least 1 \\| (met|missed) \\|")
        .containsPattern(
            "\\| drain, to pg_recvlogical \\| [\\d.]+ \\| at least 0.5 \\| (met|missed)")
        .containsPattern("\\| the commit, to the full scan \\| [\\d.]+ \\| at most 0.1 \\|")
        .containsPattern("\\| peak resident memory with reader: debezium, MB \\| [\\d.,]+ \\|")
        .contains("| drain, to Flink |  | at least 2 | not measured |", "checked and right");
    assertThat(folder.resolve("ingest.svg")).content().contains(">icewake</text>");
  }

  @Test
  void oneStaleRowFailsItsPartAndTheRunButNotTheNextPart() throws IOException {
    Plan plan = new Plan(Set.of("stale", "next"), 1, 1, 1, false, folder);
    Report report = new Report(folder, plan);
    Model model = new Model(1000);
    try (WriterFixture lake = new WriterFixture(plan, model)) {
      lake.check(model.digest());
      model.update(7);
      report.part("stale", () -> lake.check(model.digest()));
      report.part("next", () -> report.target("size", 3, Target.atMost(2)));
    }

    assertThat(report.finish()).isFalse();
    assertThat(folder.resolve("stale.md")).content().contains("FAILED", "Wrong rows");
    assertThat(folder.resolve("next.md")).content().contains("| size | 3 | at most 2 | missed |");
  }
}
