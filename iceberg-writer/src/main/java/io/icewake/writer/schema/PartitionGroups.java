package io.icewake.writer.schema;

import io.icewake.writer.files.ArrayStruct;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.PartitionKey;
import org.jspecify.annotations.Nullable;

/** Groups items by the partition of their rows, keeping the order in which they come. */
public final class PartitionGroups<T> {
  private final PartitionKey key;
  private final ArrayStruct view = new ArrayStruct();
  private final Map<PartitionKey, List<T>> groups = new LinkedHashMap<>();

  public PartitionGroups(TableLayout layout) {
    this.key = new PartitionKey(layout.spec(), layout.schema());
  }

  public void add(@Nullable Object[] row, T item) {
    key.partition(view.wrap(row));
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
