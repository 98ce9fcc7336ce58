package io.icewake.config;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One entry of {@code tables} as written. What it leaves empty comes from other rules. */
public record TableRule(
    Glob tables,
    Optional<String> name,
    Optional<Mode> mode,
    Optional<List<String>> key,
    Optional<List<String>> partitionBy,
    Map<String, ColumnRule> columns,
    Map<String, String> properties) {
  public TableRule {
    key = key.map(List::copyOf);
    partitionBy = partitionBy.map(List::copyOf);
    columns = Map.copyOf(columns);
    properties = Map.copyOf(properties);
  }
}
