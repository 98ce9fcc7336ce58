package io.icewake.config;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Everything that the settings say about one source table.
 *
 * @param namespace the levels of the Iceberg namespace
 * @param name the Iceberg table's name
 * @param key empty to use the source's own key
 * @param partitionBy terms such as {@code day(created_at)}; an odd column name is in double quotes
 * @param columns as written, {@code keep} and {@link ColumnRule#OTHERS} included
 */
public record TableSettings(
    List<String> namespace,
    String name,
    ReplicationMode mode,
    List<String> key,
    List<String> partitionBy,
    Map<String, ColumnRule> columns,
    Map<String, String> properties,
    OnPartitionDrop onPartitionDrop) {
  public TableSettings {
    namespace = List.copyOf(namespace);
    key = List.copyOf(key);
    partitionBy = List.copyOf(partitionBy);
    columns = Map.copyOf(columns);
    properties = Map.copyOf(properties);
  }

  /** The rule for a column of this name: its own, or else the one for all others. */
  public @Nullable ColumnRule rule(String column) {
    return columns.getOrDefault(column, columns.get(ColumnRule.OTHERS));
  }
}
