package io.icewake.cli;

import io.icewake.status.AuditStatus;
import io.icewake.status.ConsumerStatus;
import io.icewake.status.GroupStatus;
import io.icewake.status.IcebergTableStatus;
import io.icewake.status.StatusReport;
import io.icewake.status.StatusReport.Activity;
import io.icewake.status.TableStatus;
import io.icewake.text.Units;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A {@link StatusReport} as lines for a terminal. */
final class StatusText {
  private static final int HOT_KEYS = 3;
  private static final int GROUP_NAMES = 8;
  private static final int KEY_WIDTH = 40;
  private static final String NONE = "-";

  private StatusText() {}

  static List<String> lines(StatusReport report) {
    List<String> lines = new ArrayList<>();
    lines.add("%s: %s -> %s".formatted(report.name(), report.source(), report.warehouse()));
    lines.add(activity(report));
    if (report.retainedLogBytes() != null) {
      lines.add("Log retained at the source: " + Units.bytes(report.retainedLogBytes()));
    }
    List<TableStatus> tables = report.tables();
    grid(
        lines,
        List.of("TABLE", "PHASE", "ROWS", "LAG", "CHANGES/S", "LAST COMMIT", "REJECTED"),
        2,
        tables.stream().map(table -> progress(table, report.time())).toList());
    grid(
        lines,
        List.of("DELETES", "POSITION", "EQUALITY", "AVOIDED", "INDEX", "HIT RATE"),
        1,
        tables.stream()
            .filter(table -> table.snapshotId() != null)
            .map(StatusText::deletes)
            .toList());
    grid(
        lines,
        List.of("HOT KEYS", "KEY", "RECENT CHANGES"),
        2,
        tables.stream().flatMap(StatusText::hotKeys).toList());
    grid(
        lines,
        List.of("AUDIT", "LAST COMPLETE", "REPAIRED ROWS", "LAST REPAIR"),
        1,
        tables.stream()
            .filter(
                table -> table.audit().lastComplete() != null || table.audit().lastRepair() != null)
            .map(table -> audit(table, report.time()))
            .toList());
    icebergTables(lines, report);
    groups(lines, report);
    consumers(lines, report.consumers());
    if (report.consistent() != null) {
      lines.add("");
      lines.add(
          "Snapshots that agree with each other: %d of %s. `icewake status --json` lists them."
              .formatted(
                  report.consistent().snapshots().size(), Units.count(tables.size(), "table")));
    }
    List<String> warnings = new ArrayList<>(report.warnings());
    for (TableStatus table : tables) {
      if (table.reason() != null) {
        warnings.add(table.summary());
      }
      table.heldBackAdvice().ifPresent(warnings::add);
      warnings.addAll(table.warnings().stream().map(text -> naming(table, text)).toList());
    }
    if (!warnings.isEmpty()) {
      lines.add("");
      lines.add("WARNINGS");
      warnings.forEach(warning -> lines.add("- " + warning));
    }
    return lines.stream().map(Terminal::escape).toList();
  }

  private static void icebergTables(List<String> lines, StatusReport report) {
    List<List<String>> reaches = new ArrayList<>();
    List<List<String>> renamed = new ArrayList<>();
    for (IcebergTableStatus table : report.icebergTables()) {
      String since = ago(table.timeTravelSince(), report.time());
      reaches.add(List.of(table.table(), Units.number(table.snapshots()), since));
      table.renamedColumns().forEach((from, to) -> renamed.add(List.of(table.table(), from, to)));
    }
    grid(lines, List.of("TIME TRAVEL", "SNAPSHOTS", "BACK TO"), 1, reaches);
    grid(lines, List.of("RENAMED COLUMNS", "IN THE SOURCE", "IN ICEBERG"), 3, renamed);
  }

  private static void groups(List<String> lines, StatusReport report) {
    if (report.groups().stream().mapToInt(group -> group.tables().size()).sum() < 2) {
      return;
    }
    lines.add("");
    lines.add("TABLES THAT CHANGE TOGETHER");
    List<GroupStatus> alone = new ArrayList<>();
    for (GroupStatus group : report.groups()) {
      if (group.tables().size() == 1) {
        alone.add(group);
      } else {
        lines.add("- " + group(List.of(group), report.time()));
      }
    }
    if (!alone.isEmpty()) {
      lines.add("- each by itself: " + group(alone, report.time()));
    }
  }

  private static String group(List<GroupStatus> groups, Instant now) {
    List<String> names = groups.stream().flatMap(group -> group.tables().stream()).toList();
    int shown = Math.min(names.size(), GROUP_NAMES);
    return "%s%s (watched since %s)"
        .formatted(
            String.join(", ", names.subList(0, shown)),
            shown < names.size() ? " and " + (names.size() - shown) + " more" : "",
            ago(Collections.max(groups.stream().map(GroupStatus::since).toList()), now));
  }

  /** Adds a blank line and a grid, if there are any. */
  static void consumers(List<String> lines, List<ConsumerStatus> consumers) {
    grid(
        lines,
        List.of("CONSUMER", "TABLE", "STATE", "SNAPSHOT", "UNREAD COMMITS", "LAG"),
        4,
        consumers.stream()
            .map(
                consumer ->
                    List.of(
                        consumer.name(),
                        consumer.table(),
                        consumer.state(),
                        Objects.toString(consumer.snapshotId(), NONE),
                        Units.number(consumer.unreadCommits()),
                        consumer.lagSeconds() == null
                            ? NONE
                            : Units.seconds(consumer.lagSeconds())))
            .toList());
  }

  private static String activity(StatusReport report) {
    StatusReport.Daemon daemon = report.daemon();
    if (daemon == null) {
      return report.state() == Activity.NEVER_RUN
          ? "It has never run. Start it with `icewake run`."
          : "Stopped. The tables are as the last run left them.";
    }
    String process =
        "Running as process %d on %s, last seen %s"
            .formatted(daemon.pid(), daemon.host(), ago(daemon.lastSeen(), report.time()));
    return process + (daemon.trouble() == null ? "." : ", but retrying: " + daemon.trouble());
  }

  private static List<String> progress(TableStatus table, Instant now) {
    TableStatus.Lag lag = table.lag();
    return List.of(
        table.table(),
        phase(table),
        table.snapshotId() == null ? NONE : Units.number(table.rows()),
        lag == null ? NONE : Units.seconds(lag.seconds()),
        lag == null ? NONE : Units.decimal(table.changesPerSecond()),
        ago(table.lastCommit(), now),
        Units.number(table.rejectedValues()));
  }

  private static String phase(TableStatus table) {
    TableStatus.Copy copy = table.copy();
    if (copy == null) {
      return table.phase();
    }
    String total =
        copy.estimatedRows() > copy.rows() ? " of about " + Units.number(copy.estimatedRows()) : "";
    return "%s (%s%s)".formatted(table.phase(), Units.number(copy.rows()), total);
  }

  private static List<String> audit(TableStatus table, Instant now) {
    AuditStatus audit = table.audit();
    return List.of(
        table.table(),
        ago(audit.lastComplete(), now),
        Units.number(audit.repairedRows()),
        ago(audit.lastRepair(), now));
  }

  private static List<String> deletes(TableStatus table) {
    Double hitRate = table.index().hitRate();
    return List.of(
        table.table(),
        Units.number(table.deletes().position()),
        Units.number(table.deletes().equality()),
        Units.number(table.deletes().avoided()),
        Units.bytes(table.index().bytes()),
        hitRate == null ? NONE : Units.percent(hitRate));
  }

  private static Stream<List<String>> hotKeys(TableStatus table) {
    return table.hotKeys().stream()
        .limit(HOT_KEYS)
        .map(
            hot ->
                List.of(
                    table.table(),
                    shortened(hot.key()),
                    Units.number(hot.atLeast())
                        + (hot.atMost() > hot.atLeast()
                            ? " to " + Units.number(hot.atMost())
                            : "")));
  }

  private static String shortened(String key) {
    return key.codePointCount(0, key.length()) <= KEY_WIDTH
        ? key
        : key.substring(0, key.offsetByCodePoints(0, KEY_WIDTH - 3)) + "...";
  }

  private static String naming(TableStatus table, String warning) {
    return warning.contains(table.table()) ? warning : table.table() + ": " + warning;
  }

  private static String ago(@Nullable Instant then, Instant now) {
    return then == null
        ? NONE
        : Units.seconds(Duration.between(then, now).toMillis() / 1e3) + " ago";
  }

  /** Adds rows, if there are any. The first columns are words, and the rest are figures. */
  private static void grid(
      List<String> lines, List<String> header, int wordColumns, List<List<String>> body) {
    if (body.isEmpty()) {
      return;
    }
    List<List<String>> rows =
        Stream.concat(Stream.of(header), body.stream())
            .map(row -> row.stream().map(Terminal::escape).toList())
            .toList();
    int[] widths = new int[header.size()];
    rows.forEach(row -> Arrays.setAll(widths, at -> Math.max(widths[at], row.get(at).length())));
    lines.add("");
    for (List<String> row : rows) {
      List<String> cells = new ArrayList<>();
      for (int at = 0; at < widths.length; at++) {
        String padding = " ".repeat(widths[at] - row.get(at).length());
        cells.add(at < wordColumns ? row.get(at) + padding : padding + row.get(at));
      }
      lines.add(String.join("  ", cells));
    }
  }
}
