package io.icewake.failure;

/** An outside service failed, and trying again may help. */
public final class OutageException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public OutageException(String message) {
    super(message);
  }

  public OutageException(String message, Throwable cause) {
    super(message, cause);
  }
}
