package io.icewake.config;

import static io.icewake.config.UrlText.group;
import static io.icewake.config.UrlText.once;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads the URLs of PostgreSQL, MySQL and MariaDB as people write them. {@link java.net.URI}
 * refuses an unescaped password, and its messages would show it.
 */
final class SourceUrlParser {
  static final String SCHEMES =
      "postgresql://, mysql://, mariadb://, mongodb://, sqlserver:// or oracle://";

  private static final String FORM = "Write it as postgresql://user:password@host:5432/database.";
  private static final Pattern SCHEME = Pattern.compile("(?is)(?:jdbc:)?([a-z+]+)://(.*)");
  private static final Pattern LOCATION =
      Pattern.compile("(?s)(\\[[^\\]/?@]*]|[^:/?@]*)(?::([^/?@]*))?(?:/([^?]*))?(?:\\?(.*))?");
  private static final Pattern WITH_QUERY =
      Pattern.compile(
          "(?s)(?:\\[[^\\]/?@]*]|[^:/?@]+)(?::" + UrlText.PORT + ")?/[^?@]*\\?[\\w.-]+[=&].*");
  private static final Pattern SECOND_HOST = Pattern.compile("@[^/?&@]++/");

  private final UrlText parts;

  SourceUrlParser(UnaryOperator<String> variables) {
    parts = new UrlText(variables, FORM);
  }

  SourceUrl parse(String text) {
    UrlText.checkLength(text.length());
    Matcher scheme = SCHEME.matcher(text.strip());
    if (!scheme.matches()) {
      throw new InvalidValueException(
          "The URL does not start with a scheme.", FORM + " It may start with " + SCHEMES + ".");
    }
    SourceUrl.Kind kind = kind(scheme.group(1));
    String rest = scheme.group(2);
    int at = endOfLogin(rest);
    Matcher location = LOCATION.matcher(rest.substring(at + 1));
    if (!location.matches()) {
      throw parts.malformed("The URL's host cannot be made out.");
    }
    String[] login = rest.substring(0, Math.max(at, 0)).split(":", 2);
    Map<String, String> options = parts.query(group(location, 4));
    Optional<String> user = once("user", parts.decode(login[0]), options);
    Optional<String> password =
        once("password", login.length < 2 ? "" : parts.decode(login[1]), options);
    String host = parts.reveal(location.group(1));
    String port = parts.reveal(group(location, 2));
    if (host.contains(",") || port.contains(",")) {
      throw UrlText.severalHosts();
    }
    parts.host(host);
    int number = parts.port(port, kind == SourceUrl.Kind.POSTGRESQL ? 5432 : 3306);
    String database = parts.decode(group(location, 3).replaceFirst("/$", ""));
    if (database.isEmpty()) {
      throw parts.malformed("The URL names no database.");
    }
    if (group(location, 3).matches("(?is).*[;&](user|password)=.*")) {
      throw new InvalidValueException("The URL's options do not start with ?.", "Put it first.");
    }
    return new SourceUrl(kind, host, number, database, user, password.map(Secret::new), options);
  }

  /** The last {@code @} that is not in an option's value, or -1. */
  private static int endOfLogin(String rest) {
    int at = UrlText.endOfLogin(rest, WITH_QUERY);
    if (SECOND_HOST.matcher(rest).find(at + 1)) {
      throw UrlText.twoHosts();
    }
    return at;
  }

  private static SourceUrl.Kind kind(String scheme) {
    return switch (scheme.toLowerCase(Locale.ROOT)) {
      case "postgresql", "postgres" -> SourceUrl.Kind.POSTGRESQL;
      case "mysql" -> SourceUrl.Kind.MYSQL;
      case "mariadb" -> SourceUrl.Kind.MARIADB;
      default ->
          throw new InvalidValueException("The URL's scheme is unknown.", "Use " + SCHEMES + ".");
    };
  }
}
