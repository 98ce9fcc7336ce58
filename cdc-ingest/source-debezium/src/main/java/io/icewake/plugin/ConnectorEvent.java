package io.icewake.plugin;

import io.icewake.failure.Problem;
import io.icewake.source.SchemaChangeEvent;
import java.util.Set;

/** What a connector's stream means for a table, apart from its rows. */
sealed interface ConnectorEvent extends SchemaChangeEvent {
  /** A DDL statement may have changed the table's rows with no change event. */
  record Rewritten(String tableId, long timeMicros) implements ConnectorEvent {}

  /** A change event could not be decoded, which suspends its table. */
  record Unreadable(String tableId, long timeMicros, Problem problem) implements ConnectorEvent {}

  /** The connector's filters have changed, and it now captures only the tables with these ids. */
  record FiltersChanged(long timeMicros, Set<String> captured) implements ConnectorEvent {
    @Override
    public String tableId() {
      return EVERY_TABLE;
    }
  }
}
