package io.icewake.audit;

import io.icewake.source.TableName;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Lets the tables that are due take turns, so that one which never catches up starves no other. */
final class TurnOrder {
  private final Map<TableName, Long> lastTurns = new HashMap<>();
  private long turns;

  /**
   * A table whose next slice is due.
   *
   * @param urgent whether a user is waiting for it
   */
  record Due(TableName table, Instant since, boolean urgent) {}

  /** Gives the turn to an urgent table, or else to the one whose last turn is longest ago. */
  Optional<TableName> next(List<Due> tables) {
    Optional<TableName> first =
        tables.stream()
            .min(
                Comparator.comparing((Due one) -> !one.urgent)
                    .thenComparingLong(one -> lastTurns.getOrDefault(one.table, 0L))
                    .thenComparing(Due::since))
            .map(Due::table);
    first.ifPresent(table -> lastTurns.put(table, ++turns));
    return first;
  }
}
