package io.icewake.writer.scratch;

import io.icewake.writer.WriterError;
import io.icewake.writer.WriterErrorCode;
import java.io.IOException;
import java.io.UncheckedIOException;

/** The temporary folder cannot take a scratch file. */
public final class ScratchException extends UncheckedIOException implements WriterError {
  private static final long serialVersionUID = 1L;
  private static final String FIX = "Set TMPDIR to a folder with more room.";

  private final String description;

  ScratchException(String failure, IOException cause) {
    this(
        cause,
        "%s in %s: %s."
            .formatted(failure, System.getProperty("java.io.tmpdir"), cause.getMessage()));
  }

  private ScratchException(IOException cause, String description) {
    super(description + " " + FIX, cause);
    this.description = description;
  }

  @Override
  public String code() {
    return WriterErrorCode.TMPDIR_UNUSABLE.name();
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public String fix() {
    return FIX;
  }
}
