package io.icewake.cli;

import java.io.Console;
import java.util.Locale;

/** What output needs to know about where it goes. */
final class Terminal {
  static final String ERASE_LINE = "\033[K";

  private Terminal() {}

  @SuppressWarnings(
      "SystemConsoleNull") // It is null on Java 17 and 25, and asked on those between.
  static boolean isInteractive() {
    Console console = System.console();
    if (console == null || "dumb".equals(System.getenv("TERM"))) {
      return false;
    }
    try {
      return (Boolean) Console.class.getMethod("isTerminal").invoke(console);
    } catch (ReflectiveOperationException beforeJava22) {
      return true;
    }
  }

  /** Users' text with its control characters spelt out, so that it cannot forge a line. */
  static String escape(String text) {
    StringBuilder plain = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); i++) {
      char letter = text.charAt(i);
      if (Character.isISOControl(letter)) {
        plain.append(String.format(Locale.ROOT, "\\x%02x", (int) letter));
      } else {
        plain.append(letter);
      }
    }
    return plain.toString();
  }
}
