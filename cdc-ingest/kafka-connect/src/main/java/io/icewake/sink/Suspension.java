package io.icewake.sink;

import io.icewake.failure.Problem;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;

/**
 * Why a partition is paused until a person acts.
 *
 * @param problem has no secret
 * @param bug the failure itself, if it is icewake's own
 */
record Suspension(Kind kind, Problem problem, @Nullable RuntimeException bug) {
  enum Kind {
    /** The column policy waits for an approval, which is no failure. */
    HELD_BACK,
    SUSPENDED
  }

  /** Anyone who can see the task's status sees this, so only a bug brings its stack trace. */
  ConnectException asFailure() {
    return new ConnectException(problem.message(), bug);
  }
}
