package io.icewake.mysql.ddl;

import io.icewake.source.TableName;
import java.util.List;
import java.util.Optional;

/**
 * One definition of a table of the MERGE engine. Its names are folded.
 *
 * @param union the MyISAM tables that hold its rows
 * @param insertMethod {@code FIRST}, {@code LAST} or {@code NO}; empty if it is not known
 */
public record MergeTable(TableName name, List<TableName> union, String insertMethod) {
  /** The table that a write must have changed, if only one can have been. */
  public Optional<TableName> target(boolean inserts) {
    if (union.size() == 1 || (inserts && insertMethod.equals("FIRST"))) {
      return union.stream().findFirst();
    }
    return inserts && insertMethod.equals("LAST")
        ? union.stream().reduce((first, last) -> last)
        : Optional.empty();
  }
}
