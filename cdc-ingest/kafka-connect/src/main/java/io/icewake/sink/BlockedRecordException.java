package io.icewake.sink;

import io.icewake.failure.Problem;
import io.icewake.failure.ProblemException;
import java.util.List;

/**
 * A record must wait until the settings, or what another shard has yet to read, say how to take it.
 * Nothing of it is taken, so the shard can still commit what came before it.
 */
final class BlockedRecordException extends ProblemException {
  private static final long serialVersionUID = 1L;

  private final Suspension.Kind kind;

  BlockedRecordException(Suspension.Kind kind, Problem problem) {
    super(List.of(problem), null);
    this.kind = kind;
  }

  Suspension suspension() {
    return new Suspension(kind, problem(), null);
  }
}
