package io.icewake.plugin.database;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What a database's catalog shows of the changes to a table's rows that its log does not carry. The
 * components are the stored form.
 *
 * @param parts by name, the things that must stay as they are; more may come
 * @param columns by name, an id that no other column ever gets
 * @param droppedColumns how many it has lost, where that is known
 * @param storage changes when it is rewritten, but also when it is only truncated or compacted. For
 *     a partitioned table, when any table loses a partition.
 * @param definition changes when a column is added or altered. For a partitioned table, when any
 *     table gets a partition.
 * @param unloggedColumns those that a snapshot has and the log lacks
 */
public record CatalogEntry(
    Map<String, String> parts,
    Map<String, String> columns,
    int droppedColumns,
    String storage,
    String definition,
    List<String> unloggedColumns) {
  CatalogEntry(Map<String, String> parts, Map<String, String> columns) {
    this(parts, columns, 0, "", "", List.of());
  }

  /**
   * Why the rows may have changed between this entry and a later one.
   *
   * @param keepsColumns whether the mirror keeps a column that the source drops
   */
  public Optional<String> changeTo(CatalogEntry next, boolean keepsColumns) {
    for (Map.Entry<String, String> part : new TreeMap<>(parts).entrySet()) {
      if (!part.getValue().equals(next.parts.get(part.getKey()))) {
        return Optional.of("the source's catalog shows a change to " + part.getKey());
      }
    }
    for (Map.Entry<String, String> column : new TreeMap<>(columns).entrySet()) {
      String now = next.columns.get(column.getKey());
      if (now == null
          ? next.columns.containsValue(column.getValue())
          : !now.equals(column.getValue())) {
        return Optional.of("column " + column.getKey() + " was renamed or replaced");
      }
    }
    if (droppedColumns != next.droppedColumns && !keepsColumns) {
      return Optional.of("a column was dropped");
    }
    return storage.equals(next.storage) || definition.equals(next.definition)
        ? Optional.empty()
        : Optional.of("it was altered and rewritten, or a partition may have come and gone");
  }
}
