package io.icewake.verify;

/** One table cannot be compared. The message names the cause and the fix. */
final class NotComparable extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Outcome outcome;

  NotComparable(String message) {
    this(message, Outcome.NOT_COMPARED);
  }

  NotComparable(String message, Outcome outcome) {
    super(message);
    this.outcome = outcome;
  }

  static NotComparable untilCopied(String cause) {
    return new NotComparable(
        "The log cannot bring the mirror up to the source: %s. Verify it again once `icewake run` has caught up."
            .formatted(cause));
  }

  Outcome outcome() {
    return outcome;
  }
}
