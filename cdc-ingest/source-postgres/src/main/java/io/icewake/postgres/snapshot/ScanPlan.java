package io.icewake.postgres.snapshot;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The ways in which the planner may read a table. With no statistics for a new table, it would sort
 * the table, or read it all for each statement.
 */
public enum ScanPlan {
  KEY_ORDER("indexscan"),
  PAGES(),
  LOOKUP("indexscan", "bitmapscan", "sort"),
  WHOLE("seqscan", "indexscan", "bitmapscan", "sort");

  private final String sql;

  ScanPlan(String... allowed) {
    sql =
        Stream.of("seqscan", "indexscan", "bitmapscan", "sort")
            .map(way -> "SET LOCAL enable_%s = %s; ".formatted(way, List.of(allowed).contains(way)))
            .collect(
                Collectors.joining(
                    "",
                    "",
                    "SET LOCAL enable_tidscan = on; SET LOCAL enable_partition_pruning = on;"
                        + " SET LOCAL max_parallel_workers_per_gather = 0"));
  }

  /** Statements that hold for the rest of a transaction. */
  public String sql() {
    return sql;
  }
}
