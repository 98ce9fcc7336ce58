package io.icewake.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads the parts that all database URLs have. No message here quotes the text, since in a
 * malformed URL any part may be a piece of the password.
 *
 * @param variables puts the values of variables into a part, after the URL is split and decoded
 * @param form the fix for a malformed part
 */
record UrlText(UnaryOperator<String> variables, String form) {
  /** In a pattern: the digits of a port, or a variable that {@link UrlTemplate} has hidden. */
  static final String PORT = "[0-9\\x{F0000}-\\x{10FFFF}]+";

  private static final Pattern HOST =
      Pattern.compile("[\\p{L}\\p{N}_.-]+|\\[[0-9A-Fa-f:.]+(?:%[\\w.-]+)?]");
  private static final Pattern STRAY_PERCENT = Pattern.compile("%(?!\\p{XDigit}{2})");
  private static final int MAX_LENGTH = 8192;

  static void checkLength(int characters) {
    if (characters > MAX_LENGTH) {
      throw new InvalidValueException(
          "The URL is longer than " + MAX_LENGTH + " characters.", "Shorten it.");
    }
  }

  /** The URL without its password and its options. */
  static String shown(DatabaseUrl url) {
    String password = url.password().isPresent() ? ":" + Secret.MASK : "";
    String login = url.user().map(name -> name + password + "@").orElse("");
    return url.scheme() + "://" + login + url.address() + "/" + url.path();
  }

  static String group(Matcher matcher, int group) {
    return Optional.ofNullable(matcher.group(group)).orElse("");
  }

  /** The first {@code @} after which the rest has options, or else the last one, or else -1. */
  static int endOfLogin(String rest, Pattern withOptions) {
    int at = -1;
    Matcher location = withOptions.matcher(rest);
    while (!location.region(at + 1, rest.length()).matches()) {
      int next = rest.indexOf('@', at + 1);
      if (next < 0) {
        break;
      }
      at = next;
    }
    return at;
  }

  static InvalidValueException twoHosts() {
    return new InvalidValueException(
        "The URL can be read with two hosts.",
        "In the password write / as %2F, ? as %3F and ; as %3B, and in an option write @ as %40.");
  }

  static InvalidValueException severalHosts() {
    return new InvalidValueException(
        "The URL lists several hosts.", "Give one name that always leads to the primary.");
  }

  static void putOption(Map<String, String> options, String name, String value) {
    if (options.put(name, value) != null) {
      throw new InvalidValueException("The URL gives an option twice.", "Keep one.");
    }
  }

  /** Takes a part out of the options, unless it has its own place in the URL. */
  static Optional<String> once(String name, String inPlace, Map<String, String> options) {
    String option = options.remove(name);
    if (option != null && !inPlace.isEmpty()) {
      throw new InvalidValueException(
          "The URL gives the " + name + " both in its own place and as an option.", "Keep one.");
    }
    return Optional.of(option == null ? inPlace : option).filter(value -> !value.isEmpty());
  }

  InvalidValueException malformed(String complaint) {
    return new InvalidValueException(complaint, form);
  }

  String host(String name) {
    if (!HOST.matcher(name).matches()) {
      throw malformed("The URL has no valid host (a Unix socket cannot be used).");
    }
    return name;
  }

  int port(String text, int usual) {
    if (text.isEmpty()) {
      return usual;
    }
    int port = text.matches("[0-9]{1,5}") ? Integer.parseInt(text) : 0;
    if (port < 1 || port > 65535) {
      throw malformed("The URL's port is not from 1 to 65535.");
    }
    return port;
  }

  /** Reads what follows the {@code ?}. */
  Map<String, String> query(String query) {
    Map<String, String> options = new HashMap<>();
    for (String option : query.split("&", -1)) {
      if (option.isEmpty()) {
        continue;
      }
      int equals = option.indexOf('=');
      String name = decode(equals < 0 ? option : option.substring(0, equals));
      if (!name.matches("[\\w.-]+")) {
        throw new InvalidValueException(
            "The URL has an option that is not name=value.", "Write & in a value as %26.");
      }
      putOption(options, name, equals < 0 ? "" : decode(option.substring(equals + 1)));
    }
    return options;
  }

  /** For a part that is never percent-encoded. */
  String reveal(String part) {
    return variables.apply(part);
  }

  String decode(String part) {
    return reveal(percentDecode(part));
  }

  /** A part that cannot be the result of percent-encoding was typed as it is, and stays so. */
  private static String percentDecode(String part) {
    if (STRAY_PERCENT.matcher(part).find()) {
      return part;
    }
    // Latin-1 carries the bytes, since URLDecoder would hide malformed UTF-8. A + is no space here.
    String encoded = new String(part.getBytes(UTF_8), ISO_8859_1).replace("+", "%2B");
    ByteBuffer bytes = ISO_8859_1.encode(URLDecoder.decode(encoded, ISO_8859_1));
    try {
      return UTF_8.newDecoder().decode(bytes).toString();
    } catch (CharacterCodingException notEncoded) {
      return part;
    }
  }
}
