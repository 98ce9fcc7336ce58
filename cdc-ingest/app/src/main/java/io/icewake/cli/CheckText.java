package io.icewake.cli;

import io.icewake.check.CheckReport;
import io.icewake.check.CheckReport.Item;
import io.icewake.check.CheckReport.Result;
import io.icewake.check.CheckReport.Stage;
import io.icewake.text.Units;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A {@link CheckReport} as lines for a terminal, or as an administrator's script. */
final class CheckText {
  private static final String INDENT = " ".repeat(7);

  private CheckText() {}

  static List<String> lines(CheckReport report) {
    List<String> lines = new ArrayList<>();
    for (Stage stage : report.stages()) {
      lines.add(mark(stage.result()) + " " + stage.name());
      for (Item item : stage.findings()) {
        boolean fault = item.result().compareTo(Result.WARNING) >= 0;
        lines.add(INDENT + (fault ? item.result().label() + ": " : "") + item.message());
        if (!item.fix().isEmpty()) {
          lines.add(INDENT + "  fix: " + item.fix());
        }
      }
    }
    lines.add("");
    lines.add(verdict(report));
    if (report.findings().stream().anyMatch(item -> !item.sql().isEmpty())) {
      lines.add("`icewake check --sql` prints the fixes for an administrator to run.");
    }
    return lines.stream().map(Terminal::escape).toList();
  }

  /** Each statement once, under its cause. What no statement can mend is named in comments. */
  static List<String> script(CheckReport report) {
    List<String> lines = new ArrayList<>();
    Set<String> printed = new HashSet<>();
    for (Item item : report.findings()) {
      if (item.result().compareTo(Result.WARNING) >= 0) {
        lines.add("");
        lines.add(comment(item.message()));
        if (!item.fix().isEmpty()) {
          lines.add(comment((item.sql().isEmpty() ? "By hand: " : "") + item.fix()));
        }
        item.sql().stream().filter(printed::add).forEach(statement -> lines.add(statement + ";"));
      }
    }
    lines.add(
        0,
        comment(
            printed.isEmpty()
                ? "No statement to run. " + verdict(report)
                : "Read this, then run it in the mirrored database as an administrator, outside a transaction."));
    return lines;
  }

  private static String comment(String text) {
    return "-- " + Terminal.escape(text);
  }

  private static String verdict(CheckReport report) {
    long warnings = count(report, Result.WARNING);
    long errors = count(report, Result.ERROR) + count(report, Result.OUTAGE);
    if (errors > 0) {
      return "Not ready: %s, %s."
          .formatted(Units.count(errors, "error"), Units.count(warnings, "warning"));
    }
    return warnings == 0
        ? "Ready for `icewake run`."
        : "Ready for `icewake run`, with " + Units.count(warnings, "warning") + ".";
  }

  private static long count(CheckReport report, Result result) {
    return report.findings().stream().filter(item -> item.result() == result).count();
  }

  private static String mark(Result result) {
    return switch (result) {
      case OK -> "[ ok ]";
      case SKIPPED -> "[skip]";
      case WARNING -> "[warn]";
      case OUTAGE, ERROR -> "[FAIL]";
    };
  }
}
