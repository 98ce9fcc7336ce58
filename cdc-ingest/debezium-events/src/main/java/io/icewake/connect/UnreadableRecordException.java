package io.icewake.connect;

/** A record does not say what changed. The message names cause and fix, and holds no value. */
public final class UnreadableRecordException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public UnreadableRecordException(String message) {
    super(message);
  }
}
