package io.icewake.writer;

/** This table cannot go on until someone acts. The message names the cause and holds no row. */
public final class TableStateException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public TableStateException(String message) {
    super(message);
  }

  public TableStateException(String message, Throwable cause) {
    super(message, cause);
  }
}
