package io.icewake.cli;

import io.icewake.text.Json;
import java.util.HexFormat;

/** Reports for programs. */
final class JsonLine {
  private JsonLine() {}

  /** One line of printable ASCII, which no terminal and no choice of encoding can misread. */
  static String of(Object report) {
    String json = Json.write(report);
    StringBuilder line = new StringBuilder(json.length());
    for (int i = 0; i < json.length(); i++) {
      char letter = json.charAt(i);
      if (letter > '~') {
        line.append("\\u").append(HexFormat.of().toHexDigits(letter));
      } else {
        line.append(letter);
      }
    }
    return line.toString();
  }
}
