package io.icewake.state;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One table's failures in a row, while the source and the state table worked.
 *
 * @param suspended whether they have lasted so long that the table is reported as suspended
 * @param cause of the last one, without credentials
 * @param logBytesAtStart the log that the source kept when they began, once that is known
 */
public record FailureStreak(
    Instant since, int failures, boolean suspended, String cause, @Nullable Long logBytesAtStart) {

  public FailureStreak withLogBytesAtStart(long bytes) {
    return new FailureStreak(since, failures, suspended, cause, bytes);
  }
}
