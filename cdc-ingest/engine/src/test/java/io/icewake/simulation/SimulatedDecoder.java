package io.icewake.simulation;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.RowSchema;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.testing.SampleRow;
import io.icewake.writer.RowChange;
import java.util.Optional;

/** Follows a table from definition to definition. */
final class SimulatedDecoder implements TableDecoder {
  private final TableHistory timeline;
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
    return definition.silentChanges() == before.silentChanges()
        ? Optional.empty()
        : Optional.of("it was rewritten");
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
