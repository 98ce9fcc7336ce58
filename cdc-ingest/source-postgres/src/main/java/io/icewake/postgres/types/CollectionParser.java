package io.icewake.postgres.types;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the values that hold other values: arrays, hstore and vectors. */
final class CollectionParser {
  private static final byte[] NULL = "NULL".getBytes(UTF_8);

  private CollectionParser() {}

  /** Reads one element's text. */
  interface ElementReader {
    Object read(byte[] text, int from, int to);
  }

  /** Reads {@code {1,NULL,"a \"b\""}}, or one list inside another for each further dimension. */
  static List<@Nullable Object> array(
      byte[] text, int from, int to, byte delimiter, int dimensions, ElementReader reader) {
    if (text[from] == '[') {
      throw new UnfitValueException("a list cannot hold an array that does not start at 1");
    }
    int depth = 1;
    while (text[from + depth] == '{') {
      depth++;
    }
    if (depth != dimensions && text[from + 1] != '}') {
      throw new UnfitValueException("the array has other dimensions than its column declares");
    }
    List<@Nullable Object> elements = new ArrayList<>();
    int last = to - 1;
    for (int at = from + 1; at < last; ) {
      int end;
      if (dimensions > 1) {
        end = bracedEnd(text, at);
        elements.add(array(text, at, end, delimiter, dimensions - 1, reader));
      } else if (text[at] == '"') {
        end = quotedEnd(text, at);
        elements.add(unquote(text, at, end, reader));
      } else {
        end = find(text, at, last, delimiter);
        boolean isNull = Arrays.equals(text, at, end, NULL, 0, NULL.length);
        elements.add(isNull ? null : reader.read(text, at, end));
      }
      at = end + 1;
    }
    return elements;
  }

  /** Reads {@code "a"=>"1", "b"=>NULL}. */
  static Map<Object, @Nullable Object> hstore(byte[] text, int from, int to) {
    Map<Object, @Nullable Object> entries = new LinkedHashMap<>();
    for (int at = from; at < to; ) {
      int keyEnd = quotedEnd(text, at);
      Object key = unquote(text, at, keyEnd, CollectionParser::string);
      int value = keyEnd + "=>".length();
      boolean quoted = text[value] == '"';
      int end = quoted ? quotedEnd(text, value) : value + NULL.length;
      entries.put(key, quoted ? unquote(text, value, end, CollectionParser::string) : null);
      at = end + ", ".length();
    }
    return entries;
  }

  /** Reads {@code [1,2.5]}. */
  static List<Float> vector(byte[] text, int from, int to) {
    List<Float> elements = new ArrayList<>();
    int last = to - 1;
    for (int at = from + 1; at < last; ) {
      int end = find(text, at, last, (byte) ',');
      elements.add(NumberParser.real(text, at, end));
      at = end + 1;
    }
    return elements;
  }

  private static int find(byte[] text, int from, int to, byte wanted) {
    int at = from;
    while (at < to && text[at] != wanted) {
      at++;
    }
    return at;
  }

  /** The index after the brace that closes the one at {@code from}. */
  private static int bracedEnd(byte[] text, int from) {
    int at = from + 1;
    while (text[at] != '}') {
      at =
          switch (text[at]) {
            case '"' -> quotedEnd(text, at);
            case '{' -> bracedEnd(text, at);
            default -> at + 1;
          };
    }
    return at + 1;
  }

  /** The index after the quote that closes the one at {@code from}. */
  private static int quotedEnd(byte[] text, int from) {
    int at = from + 1;
    while (text[at] != '"') {
      at += text[at] == '\\' ? 2 : 1;
    }
    return at + 1;
  }

  private static Object unquote(byte[] text, int from, int to, ElementReader reader) {
    byte[] plain = new byte[to - from];
    int length = 0;
    for (int at = from + 1; at < to - 1; at++) {
      if (text[at] == '\\') {
        at++;
      }
      plain[length++] = text[at];
    }
    return reader.read(plain, 0, length);
  }

  static String string(byte[] text, int from, int to) {
    return new String(text, from, to - from, UTF_8);
  }
}
