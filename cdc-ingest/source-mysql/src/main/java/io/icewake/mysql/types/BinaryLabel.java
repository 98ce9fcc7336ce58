package io.icewake.mysql.types;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.source.RejectedValue;
import java.util.Arrays;
import java.util.HexFormat;

/**
 * A label of a binary enum or set, as a string. It is its text if its bytes are UTF-8, and else a
 * noncharacter followed by the bytes in hexadecimal.
 */
public final class BinaryLabel {
  private static final String MARK = Character.toString(0xFFFF);

  private BinaryLabel() {}

  public static String of(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    return Arrays.equals(text.getBytes(UTF_8), bytes) && !text.startsWith(MARK)
        ? text
        : MARK + HexFormat.of().formatHex(bytes);
  }

  /** Any label as text, with replacement characters for bytes that are none. */
  public static String lossy(String label) {
    return isText(label) ? label : new String(bytes(label), UTF_8);
  }

  static boolean isText(String label) {
    return !label.startsWith(MARK) || !label.substring(1).matches("([0-9a-f]{2})+");
  }

  /** The value that has these labels, of which one at least is not text. */
  static RejectedValue rejected(Iterable<String> labels) {
    StringBuilder hex = new StringBuilder();
    for (String label : labels) {
      hex.append(hex.isEmpty() ? "0x" : "2c").append(HexFormat.of().formatHex(bytes(label)));
    }
    return new RejectedValue(hex.toString(), "text that Unicode cannot express");
  }

  private static byte[] bytes(String label) {
    return isText(label) ? label.getBytes(UTF_8) : HexFormat.of().parseHex(label.substring(1));
  }
}
