package io.icewake.text;

import java.nio.file.Path;

/** Users' text as it must be written in a command that is printed for them to run. */
public final class ShellQuoting {
  private ShellQuoting() {}

  /** The path as one word. */
  public static String word(Path path) {
    String text = path.toString();
    return text.matches("[\\w./-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
  }
}
