package io.icewake.text;

import java.util.HexFormat;
import java.util.regex.Pattern;

/** Users' text as it must be written in a settings file. */
public final class YamlQuoting {
  private static final Pattern UNPRINTABLE =
      Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Z}\\x{FDD0}\\x{FDD1}\\x{FFFE}\\x{FFFF}&&[^ ]]");

  private YamlQuoting() {}

  /** The quoted glob that matches this name and no other. */
  public static String exactGlob(String name) {
    return quoted(literal(name.replaceAll("[\\\\*?]", "\\\\$0")));
  }

  /** The text with nothing in it that would be taken for a variable. */
  public static String literal(String text) {
    return text.replace("${", "$${");
  }

  public static String quoted(String text) {
    return '"' + printable(text.replace("\\", "\\\\").replace("\"", "\\\"")) + '"';
  }

  /** Escapes what YAML forbids or takes for the end of a line, and what a reader cannot see. */
  public static String printable(String text) {
    return UNPRINTABLE.matcher(text).replaceAll(found -> escape(found.group().codePointAt(0)));
  }

  private static String escape(int point) {
    return Character.isBmpCodePoint(point)
        ? "\\\\u" + HexFormat.of().toHexDigits((char) point)
        : "\\\\U" + HexFormat.of().toHexDigits(point);
  }
}
