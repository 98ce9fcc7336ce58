package io.icewake.source;

import io.icewake.failure.ErrorCode;
import io.icewake.failure.Problem;
import io.icewake.failure.ProblemException;
import java.util.List;

/** One table cannot be read from a snapshot of the source, though the source is well. */
public final class ScanException extends ProblemException {
  private static final long serialVersionUID = 1L;

  private final boolean temporary;

  public ScanException(ErrorCode code, String cause, String fix, boolean temporary) {
    this(new Problem(code, cause, fix), temporary);
  }

  public ScanException(Problem problem, boolean temporary) {
    super(List.of(problem), null);
    this.temporary = temporary;
  }

  /** Whether a later snapshot may do, as when the table was altered or DDL is waiting. */
  public boolean isTemporary() {
    return temporary;
  }
}
