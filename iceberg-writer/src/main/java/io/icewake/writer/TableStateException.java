package io.icewake.writer;

import org.jspecify.annotations.Nullable;

/** This table cannot go on until someone acts. */
public final class TableStateException extends WriterException {
  private static final long serialVersionUID = 1L;

  /** Takes a {@link WriterErrorCode}, or a constant of the caller's own enum of codes. */
  public TableStateException(Enum<?> code, String description, String fix) {
    this(code, description, fix, null);
  }

  public TableStateException(
      Enum<?> code, String description, String fix, @Nullable Throwable cause) {
    super(code, description, fix, cause);
  }
}
