package io.icewake.mirror;

/** The source's table has changed in a way that the log does not carry. */
final class CopyNeeded extends RuntimeException {
  private static final long serialVersionUID = 1L;

  CopyNeeded(String reason) {
    super(reason, null, false, false);
  }
}
