package io.icewake.simulation;

import io.icewake.source.TableName;
import io.icewake.testing.SampleRow;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The model of one source table: every state that it has had. */
final class TableHistory {
  enum Kind {
    ROWS,
    TRUNCATE,
    LOGGED_DDL,
    /** Rows or columns change, and the log has no event for it. */
    SILENT,
    /** Rows change, and neither the log nor the catalog shows it. */
    UNLOGGED,
    /** The table is created, perhaps under the name of one that is dropped. */
    CREATE;

    boolean hasNoEvent() {
      return this == LOGGED_DDL || this == SILENT || this == UNLOGGED;
    }
  }

  /** Null before an insert, and after a delete. */
  record Change(Map<Integer, String> before, Map<Integer, String> after) {}

  /** One statement, and the table after it. Those of one transaction share a position. */
  record Step(
      long position,
      long timeMicros,
      Kind kind,
      Definition definition,
      List<Change> changes,
      List<Map<Integer, String>> rows) {}

  private final Scenario.Table plan;
  private final List<Step> steps = new ArrayList<>();
  private final List<Definition> definitions = new ArrayList<>();
  private final Set<String> planted = new HashSet<>();
  private final TreeSet<Long> copies = new TreeSet<>();

  TableHistory(Scenario.Table plan) {
    this.plan = plan;
  }

  Scenario.Table plan() {
    return plan;
  }

  TableName name() {
    return new TableName("shop", plan.name());
  }

  void add(Step step) {
    steps.add(step);
    if (step.definition.version() == definitions.size()) {
      definitions.add(step.definition);
    }
  }

  Step step(int index) {
    return steps.get(index);
  }

  Step last() {
    return steps.get(steps.size() - 1);
  }

  Definition definition(SampleRow.Version version) {
    return definitions.get(version.number());
  }

  /** The last step at or before a position; negative if there was no table yet. */
  int indexAt(long position) {
    int index = steps.size() - 1;
    while (index >= 0 && steps.get(index).position > position) {
      index--;
    }
    return index;
  }

  /**
   * Whether a mirror that stands at a step may claim a position. It may, if the log has had no row
   * for it since: a change of columns alone is noticed only by the next survey.
   */
  boolean isQuiet(int index, long position) {
    for (int i = index + 1; i <= indexAt(position) && step(i).kind != Kind.CREATE; i++) {
      if (step(i).kind == Kind.ROWS || step(i).kind == Kind.TRUNCATE) {
        return false;
      }
    }
    return true;
  }

  /** The positions of the views in which the table was read. */
  TreeSet<Long> copies() {
    return copies;
  }

  /** The ids of the rows that were ever written past the log. */
  Set<String> planted() {
    return planted;
  }
}
