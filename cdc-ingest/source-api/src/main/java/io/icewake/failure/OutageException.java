package io.icewake.failure;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** An outside service failed, and trying again may help. The fix is often empty. */
public final class OutageException extends ProblemException {
  private static final long serialVersionUID = 1L;

  public OutageException(ErrorCode code, String cause, String fix) {
    this(new Problem(code, cause, fix), null);
  }

  public OutageException(ErrorCode code, String cause, String fix, Throwable source) {
    this(new Problem(code, cause, fix), source);
  }

  public OutageException(Problem problem, @Nullable Throwable source) {
    super(List.of(problem), source);
  }
}
