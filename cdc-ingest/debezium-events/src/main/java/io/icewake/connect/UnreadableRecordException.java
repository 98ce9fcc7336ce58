package io.icewake.connect;

import io.icewake.failure.ErrorCode;
import io.icewake.failure.Problem;
import io.icewake.failure.ProblemException;
import java.util.List;

/** A record does not say what changed. The message holds none of its values. */
public final class UnreadableRecordException extends ProblemException {
  private static final long serialVersionUID = 1L;

  public UnreadableRecordException(ErrorCode code, String cause, String fix) {
    super(List.of(new Problem(code, cause, fix)), null);
  }
}
