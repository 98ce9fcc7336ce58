package io.icewake.config;

import java.util.BitSet;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/**
 * The text of a file, made fit for the YAML parser, with a record of what was changed.
 *
 * <p>The parser refuses tabs where JSON and YAML allow them, so each becomes a space, and {@link
 * YamlReader} refuses those that would have mattered. The braces of a variable are swapped for two
 * noncharacters, so that {@code [${A}]} needs no quotes.
 */
final class YamlText {
  private static final char OPEN = '\uFDD0';
  private static final char CLOSE = '\uFDD1';
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{(\\w++(?::-[^{}\\n]*+)?)}");

  private final String text;
  private final BitSet tabs = new BitSet();
  private final BitSet linesIndentedByTab = new BitSet();

  YamlText(String raw, Faults faults) {
    // Windows tools add a byte-order mark at the start, and some an end-of-file mark at the end.
    String lines = raw.replaceAll("\\A\\uFEFF++|\\x1A\\z", "").replaceAll("\r?\r\n|\r", "\n");
    int line = 1;
    int index = 0;
    boolean indenting = true;
    for (int point : lines.codePoints().toArray()) {
      if (point == '\n') {
        line++;
        indenting = true;
      } else if (point == '\t') {
        tabs.set(index);
        if (indenting) {
          linesIndentedByTab.set(line);
        }
      } else if (isUnreadable(point) || (indenting && isOddSpace(point))) {
        throw faults.fatal(
            line, "The line holds the invisible character U+%04X. Type it again.".formatted(point));
      } else if (point != ' ') {
        indenting = false;
      }
      index++;
    }
    text = VARIABLE.matcher(lines.replace('\t', ' ')).replaceAll("\\$" + OPEN + "$1" + CLOSE);
  }

  String forParser() {
    return text;
  }

  static String restoreBraces(String scalar) {
    return scalar.replace(OPEN, '{').replace(CLOSE, '}');
  }

  /** The range is in code points, as the parser counts. */
  boolean hasTab(int from, int to) {
    return !tabs.get(from, to).isEmpty();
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
