package io.icewake.plugin;

import io.icewake.failure.Problem;
import io.icewake.source.SchemaChangeEvent;

/** What MongoDB's log means for a table, apart from its rows. No position counts these. */
sealed interface MongoEvent extends SchemaChangeEvent {
  /** From here until {@link LookupsPassed}, the table may have documents newer than the log. */
  record LookedAhead(String tableId, long timeMicros) implements MongoEvent {}

  /** The log has passed all the documents of a {@link LookedAhead} with the same id. */
  record LookupsPassed(String tableId, long timeMicros) implements MongoEvent {}

  /** The collection was dropped or renamed before the documents of its last updates were read. */
  record LookupsLost(String tableId, long timeMicros) implements MongoEvent {}

  /** The table must not take the changes that follow, which suspends it. */
  record ChangesRefused(String tableId, long timeMicros, Problem problem) implements MongoEvent {}
}
