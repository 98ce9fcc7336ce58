package io.icewake.failure;

/** The source's log no longer has all the changes after a position. */
public final class LogGapException extends SetupException {
  private static final long serialVersionUID = 1L;

  public LogGapException(ErrorCode code, String cause, String fix) {
    super(code, cause, fix);
  }
}
