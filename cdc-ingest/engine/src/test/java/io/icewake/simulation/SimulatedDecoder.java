package io.icewake.simulation;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.writer.RowChange;
import java.util.Optional;

/** Follows a table from definition to definition. */
final class SimulatedDecoder implements TableDecoder {
  private final TableHistory timeline;
  private Definition definition;

  SimulatedDecoder(TableHistory timeline, String layout) {
    this.timeline = timeline;
    this.definition = timeline.definition(layout);
  }

  @Override
  public SourceTable table() {
    return definition.table();
  }

  @Override
  public Optional<String> follow(String layout) {
    Definition before = definition;
    definition = timeline.definition(layout);
    return definition.silentChanges() == before.silentChanges()
        ? Optional.empty()
        : Optional.of("it was rewritten");
  }

  @Override
  public Optional<String> reconcile(SourceTable surveyed) {
    boolean overtaken =
        timeline.definition(surveyed.details().toJson()).version() < definition.version();
    return overtaken ? Optional.empty() : follow(surveyed.details().toJson());
  }

  @Override
  public RowChange decode(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    Object[] before = definition.decode(row.before());
    Object[] after = definition.decode(row.after());
    return switch (row.operation()) {
      case INSERT -> new RowChange.Insert(after);
      case UPDATE -> new RowChange.Update(before, after);
      case DELETE -> new RowChange.Delete(before);
    };
  }
}
