package io.icewake.readers;

import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/**
 * Writes a Java properties file, in ASCII, since engines differ in the encoding that they expect.
 */
final class PropertyLines {
  private PropertyLines() {}

  static List<String> of(Map<String, String> properties) {
    return properties.entrySet().stream()
        .map(entry -> escaped(entry.getKey(), " =:") + "=" + escaped(entry.getValue(), ""))
        .toList();
  }

  /** Names the variables that the reader's user must set, if there are any. */
  static List<String> variablesNote(Collection<String> variables) {
    return variables.isEmpty()
        ? List.of()
        : List.of("# Set in the engine's environment: " + String.join(", ", variables));
  }

  private static String escaped(String text, String special) {
    StringBuilder out = new StringBuilder();
    for (int i = 0; i < text.length(); i++) {
      char letter = text.charAt(i);
      if (letter < ' ' || letter > '~') {
        out.append("\\u").append(HexFormat.of().toHexDigits(letter));
      } else {
        out.append(letter == '\\' || special.indexOf(letter) >= 0 ? "\\" : "").append(letter);
      }
    }
    return out.toString();
  }
}
