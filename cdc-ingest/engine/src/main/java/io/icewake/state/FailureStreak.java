package io.icewake.state;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.icewake.failure.Problem;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One table's failures in a row, while the source and the state table worked.
 *
 * @param suspended whether they have lasted so long that the table is reported as suspended
 * @param cause of the last one, without credentials
 * @param logBytesAtStart the size of the retained WAL or binlog at the first failure, if known
 * @param problem the last one's code, cause and fix; optional
 */
public record FailureStreak(
    Instant since,
    int failures,
    boolean suspended,
    String cause,
    @Nullable Long logBytesAtStart,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Problem problem) {

  public FailureStreak withLogBytesAtStart(long bytes) {
    return new FailureStreak(since, failures, suspended, cause, bytes, problem);
  }
}
