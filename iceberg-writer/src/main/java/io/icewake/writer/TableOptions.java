package io.icewake.writer;

import java.util.List;
import java.util.Map;

/**
 * What the user has chosen for one table.
 *
 * @param sourceTable the value of the table's {@code icewake.source-table} property
 * @param partitionBy terms such as {@code status}, {@code day(at)} and {@code bucket(16, id)}
 * @param properties Iceberg table properties, which win over the writer's defaults
 */
public record TableOptions(
    String sourceTable, TableMode mode, List<String> partitionBy, Map<String, String> properties) {
  public TableOptions {
    partitionBy = List.copyOf(partitionBy);
    properties = Map.copyOf(properties);
  }
}
