package io.icewake.verify;

import io.icewake.source.TableName;
import io.icewake.text.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What was found for one table.
 *
 * @param table as {@code schema.table}
 * @param position where source and mirror were compared, if they were
 * @param rows the source's, at that position
 * @param changesInFlight changes up to that position that the mirror's snapshot does not hold yet
 * @param differences some or all of those that {@code totals} counts
 * @param notes why the table was not compared, how its columns differ, and what else bears on the
 *     outcome; a sentence each
 */
public record TableReport(
    String table,
    VerifyOutcome outcome,
    @Nullable String position,
    long rows,
    long changesInFlight,
    Totals totals,
    List<RowDifference> differences,
    List<String> notes) {

  /** The number of rows with each {@link RowDifference.Kind}. */
  public record Totals(long missing, long extra, long different, long duplicate) {
    static final Totals NONE = new Totals(0, 0, 0, 0);

    String text() {
      return String.format(
          Locale.ROOT,
          "%,d missing, %,d extra, %,d different, %,d duplicate",
          missing,
          extra,
          different,
          duplicate);
    }

    long sum() {
      return missing + extra + different + duplicate;
    }
  }

  static TableReport withoutRows(TableName table, VerifyOutcome outcome, List<String> notes) {
    return new TableReport(table.toString(), outcome, null, 0, 0, Totals.NONE, List.of(), notes);
  }

  /** Notes what an earlier comparison found, before a repair. */
  TableReport after(TableReport first) {
    List<String> all = new ArrayList<>(notes);
    all.add(
        "Before the repair: %s."
            .formatted(first.totals.sum() == 0 ? first.outcome.label() : first.totals.text()));
    first.differences.forEach(difference -> all.add("  " + difference.line()));
    return new TableReport(
        table, outcome, position, rows, changesInFlight, totals, differences, all);
  }

  List<String> lines() {
    List<String> lines = new ArrayList<>();
    lines.add(table + ": " + outcome.label() + (position == null ? "" : figures()));
    differences.forEach(difference -> lines.add("  " + difference.line()));
    long unlisted = totals.sum() - differences.stream().mapToLong(RowDifference::rows).sum();
    if (unlisted > 0) {
      lines.add("  and " + Units.count(unlisted, "more row"));
    }
    notes.forEach(note -> lines.add("  " + note));
    return lines;
  }

  private String figures() {
    String text = ", " + Units.count(rows, "row");
    if (changesInFlight > 0) {
      text += ", with " + Units.count(changesInFlight, "change") + " in flight";
    }
    return totals.sum() == 0 ? text : text + ": " + totals.text();
  }
}
