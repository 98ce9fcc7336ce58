package io.icewake.verify;

/** One table cannot be compared. The message names the cause and the fix. */
final class NotComparableException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final VerifyOutcome outcome;

  NotComparableException(String message) {
    this(message, VerifyOutcome.NOT_COMPARED);
  }

  NotComparableException(String message, VerifyOutcome outcome) {
    super(message);
    this.outcome = outcome;
  }

  static NotComparableException untilCopied(String cause) {
    return new NotComparableException(
        "The log cannot bring the mirror up to the source: %s. Verify it again once `icewake run` has caught up."
            .formatted(cause));
  }

  VerifyOutcome outcome() {
    return outcome;
  }
}
