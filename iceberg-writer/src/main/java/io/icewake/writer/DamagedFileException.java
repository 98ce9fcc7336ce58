package io.icewake.writer;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/**
 * A file was read, but is not what was written. It fails as any read may, so that the table keeps
 * its log and goes on if the file is restored.
 */
@SuppressWarnings("serial")
public final class DamagedFileException extends UncheckedIOException {
  /** The message names the file and the fix. */
  public DamagedFileException(String message, @Nullable Throwable cause) {
    super(message, new IOException(message, cause));
  }
}
