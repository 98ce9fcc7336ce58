package io.icewake.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads database URLs as people write them. {@link java.net.URI} refuses an unescaped password, and
 * its messages would show it. No message here quotes the text, since in a malformed URL any part
 * may be a piece of the password.
 */
final class SourceUrlParser {
  private static final String FORM = "Write it as postgresql://user:password@host:5432/database.";
  private static final Pattern SCHEME = Pattern.compile("(?is)(?:jdbc:)?([a-z]+)://(.*)");
  private static final Pattern LOCATION =
      Pattern.compile("(?s)(\\[[^\\]/?@]*]|[^:/?@]*)(?::([^/?@]*))?(?:/([^?]*))?(?:\\?(.*))?");
  private static final Pattern HOST =
      Pattern.compile("[\\p{L}\\p{N}_.-]+|\\[[0-9A-Fa-f:.]+(?:%[\\w.-]+)?]");
  private static final Pattern WITH_QUERY =
      Pattern.compile(
          "(?s)(?:\\[[^\\]/?@]*]|[^:/?@]+)(?::[0-9\\x{F0000}-\\x{10FFFF}]+)?/[^?@]*\\?[\\w.-]+[=&].*");
  private static final Pattern SECOND_HOST = Pattern.compile("@[^/?&@]++/");
  private static final Pattern STRAY_PERCENT = Pattern.compile("%(?!\\p{XDigit}{2})");
  private static final int MAX_LENGTH = 8192;

  private final UnaryOperator<String> reveal;

  /**
   * {@code reveal} puts the values of variables into a part, after the URL is split and decoded.
   */
  SourceUrlParser(UnaryOperator<String> reveal) {
    this.reveal = reveal;
  }

  static void checkLength(int characters) {
    if (characters > MAX_LENGTH) {
      throw new InvalidValueException(
          "The URL is longer than " + MAX_LENGTH + " characters.", "Shorten it.");
    }
  }

  SourceUrl parse(String text) {
    checkLength(text.length());
    Matcher scheme = SCHEME.matcher(text.strip());
    if (!scheme.matches()) {
      throw new InvalidValueException("The URL does not start with a scheme.", FORM);
    }
    SourceUrl.Kind kind = kind(scheme.group(1));
    String rest = scheme.group(2);
    int at = endOfLogin(rest);
    Matcher location = LOCATION.matcher(rest.substring(at + 1));
    if (!location.matches()) {
      throw new InvalidValueException("The URL's host cannot be made out.", FORM);
    }
    String login = rest.substring(0, Math.max(at, 0));
    int colon = login.indexOf(':');
    Map<String, String> options = options(part(location, 4));
    Optional<String> user = once("user", colon < 0 ? login : login.substring(0, colon), options);
    Optional<String> password =
        once("password", colon < 0 ? "" : login.substring(colon + 1), options);
    String host = reveal.apply(location.group(1));
    String port = reveal.apply(part(location, 2));
    if (host.contains(",") || port.contains(",")) {
      throw new InvalidValueException(
          "The URL lists several hosts.", "Give one name that always leads to the primary.");
    }
    if (!HOST.matcher(host).matches()) {
      throw new InvalidValueException(
          "The URL has no valid host (a Unix socket cannot be used).", FORM);
    }
    int number = port(port, kind);
    String database = decode(part(location, 3).replaceFirst("/$", ""));
    if (database.isEmpty()) {
      throw new InvalidValueException("The URL names no database.", FORM);
    }
    if (part(location, 3).matches("(?is).*[;&](user|password)=.*")) {
      throw new InvalidValueException("The URL's options do not start with ?.", "Put it first.");
    }
    return new SourceUrl(kind, host, number, database, user, password.map(Secret::new), options);
  }

  /** The last {@code @} that is not in an option's value, or -1. */
  private static int endOfLogin(String rest) {
    int at = -1;
    Matcher withQuery = WITH_QUERY.matcher(rest);
    while (!withQuery.region(at + 1, rest.length()).matches()) {
      int next = rest.indexOf('@', at + 1);
      if (next < 0) {
        break;
      }
      at = next;
    }
    if (SECOND_HOST.matcher(rest).find(at + 1)) {
      throw new InvalidValueException(
          "The URL can be read with two hosts.",
          "In the password write / as %2F, and in an option write @ as %40.");
    }
    return at;
  }

  private static SourceUrl.Kind kind(String scheme) {
    return switch (scheme.toLowerCase(Locale.ROOT)) {
      case "postgresql", "postgres" -> SourceUrl.Kind.POSTGRESQL;
      case "mysql" -> SourceUrl.Kind.MYSQL;
      case "mariadb" -> SourceUrl.Kind.MARIADB;
      default ->
          throw new InvalidValueException(
              "The URL's scheme is unknown.", "Use postgresql://, mysql:// or mariadb://.");
    };
  }

  private static int port(String text, SourceUrl.Kind kind) {
    if (text.isEmpty()) {
      return kind == SourceUrl.Kind.POSTGRESQL ? 5432 : 3306;
    }
    int port = text.matches("[0-9]{1,5}") ? Integer.parseInt(text) : 0;
    if (port < 1 || port > 65535) {
      throw new InvalidValueException("The URL's port is not from 1 to 65535.", FORM);
    }
    return port;
  }

  private Map<String, String> options(String query) {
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
      if (options.put(name, equals < 0 ? "" : decode(option.substring(equals + 1))) != null) {
        throw new InvalidValueException("The URL gives an option twice.", "Keep one.");
      }
    }
    return options;
  }

  private Optional<String> once(String name, String beforeHost, Map<String, String> options) {
    String option = options.remove(name);
    if (option != null && !beforeHost.isEmpty()) {
      throw new InvalidValueException(
          "The URL gives the " + name + " both before the host and as an option.", "Keep one.");
    }
    return Optional.of(option == null ? decode(beforeHost) : option)
        .filter(value -> !value.isEmpty());
  }

  private String decode(String part) {
    return reveal.apply(percentDecode(part));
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

  private static String part(Matcher matcher, int group) {
    return Optional.ofNullable(matcher.group(group)).orElse("");
  }
}
