package io.icewake.state;

import io.icewake.source.TableName;
import java.time.Instant;
import java.util.List;

/**
 * Tables that source transactions have tied together, directly or through one another.
 *
 * @param since from when all of them have been watched
 */
public record TableGroup(List<TableName> tables, Instant since) {
  public TableGroup {
    tables = List.copyOf(tables);
  }
}
