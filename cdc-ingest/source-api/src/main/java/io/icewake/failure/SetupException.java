package io.icewake.failure;

import java.util.List;

/** The user must change something. The message names the cause and the fix. */
public class SetupException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String[] lines;

  public SetupException(String message) {
    this(List.of(message));
  }

  /** Several faults, or a fault and a program's output. */
  public SetupException(List<String> lines) {
    super(String.join(System.lineSeparator(), lines));
    this.lines = lines.toArray(String[]::new);
  }

  public SetupException(String message, Throwable cause) {
    super(message, cause);
    lines = new String[] {message};
  }

  /** The lines of the message. A line break inside one comes from a user's text, such as a name. */
  public List<String> lines() {
    return List.of(lines);
  }
}
