package io.icewake.simulation;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.PartitionChange;
import io.icewake.source.RowSchema;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.testing.SampleRow;
import io.icewake.writer.RowChange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.types.Types;

/** Follows a table from definition to definition. */
final class SimulatedDecoder implements TableDecoder {
  private final TableHistory timeline;
  private final Map<Integer, Object> initialDefaults = new HashMap<>();
  private final List<PartitionChange> partitionChanges = new ArrayList<>();
  private Definition definition;

  SimulatedDecoder(TableHistory timeline, SampleRow.Version version) {
    this.timeline = timeline;
    this.definition = timeline.definition(version);
  }

  @Override
  public SourceTable table() {
    return definition.table();
  }

  @Override
  public Optional<String> follow(RowSchema schema) {
    Definition before = definition;
    definition = timeline.definition((SampleRow.Version) schema);
    int explained = before.silentChanges();
    for (int version = before.version() + 1; version <= definition.version(); version++) {
      Definition between = timeline.definition(new SampleRow.Version(version));
      initialDefaults.putAll(between.initialDefaults());
      if (between.partitionChange() != null) {
        partitionChanges.add(between.partitionChange());
        explained++;
      }
    }
    return definition.silentChanges() == explained
        ? Optional.empty()
        : Optional.of("it was rewritten");
  }

  @Override
  public Object initialDefault(int column) {
    // A later rewrite may have given the column another type.
    boolean isInteger =
        definition.columns().stream()
            .anyMatch(one -> one.id() == column && !one.type().equals(Types.StringType.get()));
    return isInteger ? initialDefaults.get(column) : null;
  }

  @Override
  public List<PartitionChange> takePartitionChanges() {
    List<PartitionChange> taken = List.copyOf(partitionChanges);
    partitionChanges.clear();
    return taken;
  }

  @Override
  public Optional<String> reconcile(SourceTable surveyed) {
    SampleRow.Version version = (SampleRow.Version) surveyed.details();
    return version.number() < definition.version() ? Optional.empty() : follow(version);
  }

  @Override
  public RowChange decode(DataChangeEvent event) {
    SampleRow row = (SampleRow) event;
    Object[] before = definition.decode(row.before());
    Object[] after = definition.decode(row.after());
    if (after == null) {
      return new RowChange.Delete(before);
    }
    return row.isInsert() ? new RowChange.Insert(after) : new RowChange.Update(before, after);
  }
}
