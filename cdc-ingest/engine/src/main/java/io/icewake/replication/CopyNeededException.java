package io.icewake.replication;

/** The source's table has changed in a way that the log does not carry. */
final class CopyNeededException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  CopyNeededException(String reason) {
    super(reason, null, false, false);
  }
}
