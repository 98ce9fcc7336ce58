package io.icewake.writer.scratch;

import java.io.IOException;
import java.io.UncheckedIOException;

/** The temporary folder cannot take a scratch file. */
public final class ScratchException extends UncheckedIOException {
  private static final long serialVersionUID = 1L;

  ScratchException(String failure, IOException cause) {
    super(
        "%s in %s: %s. Set TMPDIR to a folder with more room."
            .formatted(failure, System.getProperty("java.io.tmpdir"), cause.getMessage()),
        cause);
  }
}
