package io.icewake.cascade;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/**
 * Detects that one event triggers two keys of a table that share a column, and their order would
 * matter: once one action has changed that column, the other no longer finds the row. Only the
 * source knows which went first.
 */
final class ActionConflicts {
  private final Map<Use, Boolean> reachedRows = new HashMap<>();
  private long serial = -1;

  private record Use(BoundForeignKey reference, boolean deletes, boolean setsNull) {
    boolean dependsOnOrderWith(Use other) {
      return !reference.equals(other.reference)
          && reference.table().equals(other.reference.table())
          && (deletes != other.deletes || setsNull || other.setsNull)
          && !Collections.disjoint(reference.key().columns(), other.reference.key().columns());
    }
  }

  /** Takes the actions in their order. */
  boolean detect(CascadeStep.Action action, boolean hasRows) {
    if (action.origin().serial() != serial) {
      serial = action.origin().serial();
      reachedRows.clear();
    }
    Use use =
        new Use(action.reference(), action.deletes(), !action.deletes() && action.to() == null);
    reachedRows.merge(use, hasRows, Boolean::logicalOr);
    return reachedRows.entrySet().stream()
        .anyMatch(other -> (hasRows || other.getValue()) && use.dependsOnOrderWith(other.getKey()));
  }
}
