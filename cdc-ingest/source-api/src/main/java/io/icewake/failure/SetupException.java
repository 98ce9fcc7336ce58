package io.icewake.failure;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The user must change something. */
public class SetupException extends ProblemException {
  private static final long serialVersionUID = 1L;

  public SetupException(ErrorCode code, String cause, String fix) {
    this(new Problem(code, cause, fix));
  }

  public SetupException(ErrorCode code, String cause, String fix, Throwable source) {
    this(new Problem(code, cause, fix), source);
  }

  public SetupException(Problem problem) {
    this(List.of(problem), null);
  }

  public SetupException(Problem problem, Throwable source) {
    this(List.of(problem), source);
  }

  private SetupException(List<Problem> problems, @Nullable Throwable source) {
    super(problems, source);
  }

  /** Reports several problems together. There must be at least one. */
  public static SetupException of(List<Problem> problems) {
    return new SetupException(problems, null);
  }
}
