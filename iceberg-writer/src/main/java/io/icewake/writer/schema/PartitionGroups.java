package io.icewake.writer.schema;

import io.icewake.writer.files.PackedRow;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.PartitionKey;

/** Groups items by the partition of their rows, keeping the order in which they come. */
public final class PartitionGroups<T> {
  private final PartitionKey key;

  private final Map<PartitionKey, List<T>> groups = new LinkedHashMap<>();

  public PartitionGroups(TableLayout layout) {
    this.key = new PartitionKey(layout.spec(), layout.schema());
  }

  /** Unpacks only the values that the partition fields need. */
  public void add(PackedRow row, T item) {
    key.partition(row);
    List<T> group = groups.get(key);
    if (group == null) {
      group = new ArrayList<>();
      groups.put(key.copy(), group);
    }
    group.add(item);
  }

  public Map<PartitionKey, List<T>> groups() {
    return groups;
  }
}
