package io.icewake.config;

import java.util.BitSet;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/**
 * The text of a file, made fit for the YAML parser, with a record of what was changed.
 *
 * <p>The parser refuses tabs where JSON and YAML allow them, so each becomes a space, and {@link
 * YamlReader} refuses those that would have mattered. So it is with the no-break spaces of text
 * that was copied from a web page. The braces of a variable are swapped for two noncharacters, so
 * that {@code [${A}]} needs no quotes.
 */
final class YamlText {
  private static final char OPEN = '\uFDD0';
  private static final char CLOSE = '\uFDD1';
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{(\\w++(?::-[^{}\\n]*+)?)}");

  private static final Pattern JSON_COMMENT = Pattern.compile("(?md)^[ \t]*+//.*");

  // One between a number and its unit is meant, and the units are read with it.
  private static final Pattern STRAY_NO_BREAK_SPACE =
      Pattern.compile("(?<![0-9])\\u00A0|\\u00A0(?![A-Za-z])");

  private final String text;
  private final BitSet replaced = new BitSet();
  private final BitSet linesIndentedByTab = new BitSet();

  YamlText(String raw, SettingsErrors errors) {
    // Windows tools add a byte-order mark at the start, and some an end-of-file mark at the end.
    String lines = raw.replaceAll("\\A\\uFEFF++|\\x1A\\z", "").replaceAll("\r?\r\n|\r", "\n");
    String uncommented = JSON_COMMENT.matcher(lines).replaceAll("");
    if (uncommented.stripLeading().startsWith("{")) {
      lines = uncommented;
    }
    int line = 1;
    int index = 0;
    boolean indenting = true;
    String spaced = STRAY_NO_BREAK_SPACE.matcher(lines.replace('\t', ' ')).replaceAll(" ");
    int[] parsed = spaced.codePoints().toArray();
    for (int point : lines.codePoints().toArray()) {
      if (point == '\n') {
        line++;
        indenting = true;
      } else if (point != parsed[index]) {
        replaced.set(index);
        if (indenting && point == '\t') {
          linesIndentedByTab.set(line);
        }
      } else if (isUnreadable(point) || (indenting && isOddSpace(point))) {
        throw errors.fatal(
            line,
            "The line holds the invisible character U+%04X.".formatted(point),
            "Type it again, or save the file as UTF-8.");
      } else if (point != ' ') {
        indenting = false;
      }
      index++;
    }
    text = VARIABLE.matcher(spaced).replaceAll("\\$" + OPEN + "$1" + CLOSE);
  }

  String forParser() {
    return text;
  }

  static String restoreBraces(String scalar) {
    return scalar.replace(OPEN, '{').replace(CLOSE, '}');
  }

  /** The range is in code points, as the parser counts. */
  boolean hasReplacedSpace(int from, int to) {
    return !replaced.get(from, to).isEmpty();
  }

  boolean isIndentedByTab(int line) {
    return linesIndentedByTab.get(line);
  }

  private static boolean isUnreadable(int point) {
    return point == OPEN || point == CLOSE || !StreamReader.isPrintable(point);
  }

  private static boolean isOddSpace(int point) {
    return point != ' '
        && (Character.isSpaceChar(point) || Character.getType(point) == Character.FORMAT);
  }
}
