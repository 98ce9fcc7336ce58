package io.icewake.source;

import java.util.List;
import java.util.Map;

/**
 * The included tables as they are now.
 *
 * @param tables those that can be mirrored
 * @param leftOut those that cannot, each with its reason
 * @param findings all else worth saying
 * @param estimatedRows the source's own rough count for each of {@code tables}
 */
public record DiscoveredTables(
    List<SourceTable> tables,
    Map<TableName, Finding> leftOut,
    List<Finding> findings,
    Map<TableName, Long> estimatedRows) {
  public static final DiscoveredTables NONE =
      new DiscoveredTables(List.of(), Map.of(), List.of(), Map.of());
}
