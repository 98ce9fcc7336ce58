package io.icewake.audit;

/** A table cannot be compared a slice at a time, however often that is tried. */
final class NotAuditableException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  NotAuditableException(String reason) {
    super(reason, null, false, false);
  }
}
