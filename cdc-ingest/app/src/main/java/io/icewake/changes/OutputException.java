package io.icewake.changes;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Standard output takes no more. */
public final class OutputException extends UncheckedIOException {
  private static final long serialVersionUID = 1L;

  OutputException(IOException cause) {
    super("The output is incomplete, and no consumer has moved past what is missing", cause);
  }

  /** Whether its reader has left, as {@code head} does. */
  public boolean isClosedPipe() {
    return String.valueOf(getCause()).contains("Broken pipe");
  }
}
