package io.icewake.cli;

import java.io.Console;
import java.util.HexFormat;
import java.util.regex.Pattern;

/** What output needs to know about where it goes. */
final class Terminal {
  static final String ERASE_LINE = "\033[K";
  private static final Pattern CONTROL = Pattern.compile("\\p{Cc}");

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
    return CONTROL
        .matcher(text)
        .replaceAll(found -> "\\\\x" + HexFormat.of().toHexDigits((byte) found.group().charAt(0)));
  }

  /** Prints a line that may hold users' text. */
  static void println(String line) {
    System.out.println(escape(line));
  }
}
