package io.icewake.writer;

import java.util.List;

/**
 * The columns of the rows that follow.
 *
 * @param key indexes into {@code columns}; empty for a table whose equal rows are counted
 */
public record TableShape(List<Column> columns, List<Integer> key) {
  public TableShape {
    columns = List.copyOf(columns);
    key = List.copyOf(key);
  }
}
