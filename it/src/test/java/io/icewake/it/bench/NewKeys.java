package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;

/** How many new random keys cost a delete, when the index has forgotten most rows. */
record NewKeys(Plan plan, Report report) {
  void run() {
    report.table("% of new random keys that cost a delete", "with the filter", "without");
    report.row("2.4 bytes a row: room for a tenth", share(2.4, true), share(2.4, false));
    double share = share(6, true);
    report.row("6 bytes a row: memory for the filter", share, share(6, false));
    report.target("new random keys that cost a delete, %", share, Target.atMost(2));
  }

  private double share(double bytesPerRow, boolean filter) {
    int rows = plan.sized(10_000_000, 50_000);
    int added = rows / 50;
    CheckedIndex table =
        new CheckedIndex(rows, rows + added, (long) (bytesPerRow * rows), true, filter);
    assertThat(table.stats().forgotten()).as("forgotten rows").isGreaterThan(rows / 2);
    return 100.0
        * IntStream.range(rows, rows + added).filter(id -> !table.upsert(id)).count()
        / added;
  }
}
