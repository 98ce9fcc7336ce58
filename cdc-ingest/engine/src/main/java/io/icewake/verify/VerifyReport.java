package io.icewake.verify;

import io.icewake.text.Units;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What was found for all the tables asked about.
 *
 * @param outcome the worst of the tables', and never {@link VerifyOutcome#SKIPPED}
 */
public record VerifyReport(VerifyOutcome outcome, List<TableReport> tables) {
  static VerifyReport of(List<TableReport> tables) {
    VerifyOutcome worst =
        tables.stream()
            .map(TableReport::outcome)
            .filter(outcome -> outcome != VerifyOutcome.SKIPPED)
            .max(Comparator.naturalOrder())
            .orElse(VerifyOutcome.NOT_COMPARED);
    return new VerifyReport(worst, List.copyOf(tables));
  }

  /** With a second comparison of the tables that differed, and have been repaired since. */
  public VerifyReport afterRepair(VerifyReport second) {
    Map<String, TableReport> again = new HashMap<>();
    second.tables.forEach(table -> again.put(table.table(), table));
    return of(
        tables.stream()
            .map(
                first ->
                    again.containsKey(first.table())
                        ? again.get(first.table()).after(first)
                        : first)
            .toList());
  }

  /** The report for people. Names and keys may hold any character, control characters too. */
  public List<String> lines() {
    List<String> lines = new ArrayList<>();
    Map<VerifyOutcome, Long> counts = new TreeMap<>();
    for (TableReport table : tables) {
      lines.addAll(table.lines());
      counts.merge(table.outcome(), 1L, Long::sum);
    }
    String summary =
        counts.entrySet().stream()
            .map(entry -> entry.getValue() + " " + entry.getKey().label())
            .collect(Collectors.joining(", "));
    lines.add(
        Units.count(tables.size(), "table")
            + (summary.isEmpty() ? "." : ": " + summary + ".")
            + (outcome == VerifyOutcome.DIFFERENT
                ? " `icewake verify --repair` writes the rows that differ, and `icewake resync TABLE` also mends columns."
                : ""));
    return lines;
  }
}
