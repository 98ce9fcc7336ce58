package io.icewake.config;

import static io.icewake.config.UrlText.group;
import static io.icewake.config.UrlText.once;

import io.icewake.config.ConnectorUrl.Host;
import io.icewake.config.ConnectorUrl.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the URLs of MongoDB, SQL Server and Oracle, also in their drivers' own forms. */
final class ConnectorUrlParser {
  private static final Pattern SCHEME =
      Pattern.compile(
          "(?is)(?:jdbc:)?(mongodb://|mongodb\\+srv://|sqlserver://|mssql://|oracle://|oracle:thin:)(.*)");

  /** Forms that are not read, but that show which database is meant. */
  private static final Map<DebeziumConnector, String> OTHER_FORMS =
      Map.of(
          DebeziumConnector.MONGODB, "(jdbc:)?mongo.*",
          DebeziumConnector.SQLSERVER,
              "(jdbc:)?(jtds:|mssql|sqlserver).*|(server|data source|driver)\\s*=.*;.*",
          DebeziumConnector.ORACLE, "(jdbc:)?oracle.*|\\(description.*|[\\w#$]+/[^/].*@.*");

  private static final String HOSTS =
      "(?:[^/?;@:\\[]++|:" + UrlText.PORT + "(?=[,/?;])|\\[[^\\]/?@]*+])*+";
  private static final Pattern WITH_OPTIONS =
      Pattern.compile("(?s)" + HOSTS + "(?:/[^?;@]*+)?[?;][\\w. -]++=.*");
  private static final Pattern LOCATION =
      Pattern.compile("(?s)([^/?;]*+)(?:/([^?;]*+))?(?:\\?(.*)|;(.*))?");
  private static final Pattern THIN_LOCATION =
      Pattern.compile(
          "(?is)(?:(tcps?)://|//)?+([^/?(]*?)(?:/([^?]++)|:(?!\\d++(?:\\?|\\z))([^:/?]++))(?:\\?(.*))?");
  private static final Pattern HOST =
      Pattern.compile("(?s)(\\[[^\\]]*+]|[^:\\\\]*+)(?:\\\\([^:]*+))?(?::(.*))?");
  private static final Pattern PROPERTY =
      Pattern.compile(
          "\\s*+(?:([\\w. -]++)=\\s*+(?:\\{((?:[^}]++|}})*+)}\\s*+|(?!\\{)([^;]*+)))?(?:;|\\z)");
  private static final Pattern OPTION_WITH_AT = Pattern.compile("(?:^|&)([^=&]*+)[^&@]*+@");

  /** The other names under which SQL Server's drivers take the parts of a URL. */
  private static final Map<String, String> SQLSERVER_NAMES =
      Map.of(
          "user", "user|username|uid|user id",
          "password", "password|pwd",
          "database", "database|databasename|dbname|initial catalog",
          "host", "server|servername|hostname",
          "port", "port|portnumber",
          "instance", "instance|instancename",
          // The connector looks for this spelling.
          "applicationIntent", "applicationintent");

  private static final Map<String, String> ORACLE_NAMES =
      Map.of(
          "user", "user",
          "password", "password",
          "service", "service|service_name",
          "sid", "sid",
          "pdb", "pdb|pdb\\.name",
          "protocol", "protocol");

  private final UrlText parts;

  /** A URL that is split and decoded, but whose parts have no meaning yet. */
  private record Split(
      String user, String password, String hosts, String path, Map<String, String> options) {}

  private ConnectorUrlParser(UnaryOperator<String> variables, DebeziumConnector connector) {
    parts = new UrlText(variables, connector.form());
  }

  /** Leaves the URLs of other databases to {@link SourceUrlParser}. */
  static DatabaseUrl parseAny(String text, UnaryOperator<String> variables) {
    UrlText.checkLength(text.length());
    Matcher url = SCHEME.matcher(text.strip());
    if (!url.matches()) {
      OTHER_FORMS.forEach(
          (connector, form) -> {
            if (text.strip().matches("(?is)" + form)) {
              throw new InvalidValueException(
                  "The URL is in a form that icewake does not read.", connector.form());
            }
          });
      return new SourceUrlParser(variables).parse(text);
    }
    String scheme = url.group(1).toLowerCase(Locale.ROOT);
    Kind kind =
        switch (scheme) {
          case "mongodb://" -> Kind.MONGODB;
          case "mongodb+srv://" -> Kind.MONGODB_SRV;
          case "sqlserver://", "mssql://" -> Kind.SQLSERVER;
          default -> Kind.ORACLE;
        };
    ConnectorUrlParser parser = new ConnectorUrlParser(variables, kind.connector());
    Split split =
        scheme.endsWith("//") ? parser.split(kind, url.group(2)) : parser.splitThin(url.group(2));
    return switch (kind.connector()) {
      case MONGODB -> parser.mongoDb(kind, split);
      case SQLSERVER -> parser.sqlServer(split);
      case ORACLE -> parser.oracle(split);
    };
  }

  /** Splits {@code user:password@hosts/path}, and the options after a ? or a semicolon. */
  private Split split(Kind kind, String rest) {
    int at = UrlText.endOfLogin(rest, WITH_OPTIONS);
    String[] login =
        rest.substring(0, Math.max(at, 0)).split(kind == Kind.ORACLE ? "[:/]" : ":", 2);
    Matcher location = LOCATION.matcher(rest.substring(at + 1));
    if (!location.matches() || (location.group(4) != null && kind != Kind.SQLSERVER)) {
      throw parts.malformed("The URL's options do not start with ?.");
    }
    boolean mongoDb = kind.connector() == DebeziumConnector.MONGODB;
    String query = mongoDb ? group(location, 3).replace(';', '&') : group(location, 3);
    OPTION_WITH_AT.matcher(query).results().forEach(option -> allowAt(option.group(1)));
    return new Split(
        parts.decode(login[0]),
        login.length < 2 ? "" : parts.decode(login[1]),
        parts.reveal(location.group(1).replaceAll("(?i)%5C", "\\\\")),
        parts.decode(group(location, 2).replaceFirst("/$", "")),
        location.group(4) == null ? parts.query(query) : properties(location.group(4)));
  }

  /** In any other option, an {@code @} may be the end of a password that looks like options. */
  private static void allowAt(String option) {
    if (!option.matches("(?i)user( id|name)?|uid|serverSpn")
        && !DatabaseUrl.isSecretOption(option)) {
      throw UrlText.twoHosts();
    }
  }

  /** Reads {@code name=value;name={value}}, as SQL Server's JDBC driver does. */
  private Map<String, String> properties(String text) {
    Map<String, String> options = new HashMap<>();
    Matcher property = PROPERTY.matcher(text);
    for (int from = 0; from < text.length(); from = property.end()) {
      if (!property.region(from, text.length()).lookingAt()) {
        throw new InvalidValueException(
            "The URL has an option that is not name=value.",
            "Put a value that holds ; or starts with { in braces, and write }} there for }.");
      }
      String name = group(property, 1).strip();
      String plain = group(property, 3).strip();
      if (plain.contains("@")) {
        allowAt(name);
      }
      if (!name.isEmpty()) {
        String braced = group(property, 2).replace("}}", "}");
        UrlText.putOption(options, name, parts.reveal(plain + braced));
      }
    }
    return options;
  }

  /** Splits {@code user/password@//host:port/service?options}, where nothing is encoded. */
  private Split splitThin(String rest) {
    int at = rest.startsWith("@") ? 0 : rest.lastIndexOf('@');
    Matcher location = THIN_LOCATION.matcher(rest.substring(at + 1));
    if (at < 0 || !location.matches()) {
      throw new InvalidValueException(
          "The URL names no host with a service. A TNS alias or descriptor cannot be used here.",
          parts.form() + " Or use source.plugin alone, with database.url under source.debezium.");
    }
    Map<String, String> options = new HashMap<>();
    for (String option : group(location, 5).split("&", -1)) {
      String[] pair = option.split("=", 2);
      if (!option.isEmpty()) {
        UrlText.putOption(options, pair[0], unquoted(pair.length < 2 ? "" : pair[1]));
      }
    }
    Optional.ofNullable(location.group(1)).ifPresent(protocol -> options.put("protocol", protocol));
    Optional.ofNullable(location.group(4)).ifPresent(sid -> options.put("sid", parts.reveal(sid)));
    String[] login = rest.substring(0, at).split("[:/]", 2);
    return new Split(
        parts.reveal(login[0]),
        login.length < 2 ? "" : unquoted(login[1]),
        parts.reveal(location.group(2)),
        parts.reveal(group(location, 3)),
        options);
  }

  private String unquoted(String value) {
    return parts.reveal(value.replaceFirst("(?s)^\"(.*)\"\\z", "$1"));
  }

  private ConnectorUrl mongoDb(Kind kind, Split split) {
    List<Host> hosts = new ArrayList<>();
    for (String host : split.hosts().split(",", -1)) {
      hosts.add(host(host, kind == Kind.MONGODB ? 27017 : 0));
    }
    if (kind == Kind.MONGODB_SRV && (hosts.size() > 1 || hosts.get(0).port().isPresent())) {
      throw new InvalidValueException(
          "A mongodb+srv:// URL has one host and no port.", "Use mongodb:// to list hosts.");
    }
    if (!split.path().matches("[^/\\\\. \"=&]*") || split.path().matches("local|config")) {
      throw new InvalidValueException(
          "The URL's path is not a database that can be mirrored.",
          parts.form() + " Choose collections with source.include.");
    }
    split
        .options()
        .forEach(
            (name, value) -> {
              if ((name + "=" + value)
                  .matches("(?is)readPreference=(?!primary$).*|readConcernLevel=(?!majority$).*")) {
                throw new InvalidValueException(
                    "With the URL's %s, a copy could be older than the log or be rolled back."
                        .formatted(name),
                    "Remove it: icewake reads from the primary, with the read concern majority.");
              }
            });
    return url(kind, hosts, split.path(), split, split.options());
  }

  private ConnectorUrl sqlServer(Split split) {
    Map<String, String> options = renamed(split.options(), SQLSERVER_NAMES);
    options.computeIfPresent(
        "applicationIntent", (name, intent) -> intent.replaceFirst("(?i)^readonly$", "ReadOnly"));
    // SQL Server's own tools write host,port.
    String server = once("host", split.hosts(), options).orElse("").replaceFirst(",(\\d+)$", ":$1");
    Matcher address = address(server);
    String instance = group(address, 2);
    String database = Optional.ofNullable(options.remove("database")).orElse(split.path());
    if (instance.isEmpty() && !database.equals(split.path())) {
      // Go's driver has the instance in the path, and the database in an option.
      instance = split.path();
    } else if (!split.path().isEmpty() && !database.equals(split.path())) {
      throw parts.malformed("The URL names two databases.");
    }
    Optional<String> named = once("instance", instance, options);
    int port =
        parts.port(once("port", group(address, 3), options).orElse(""), named.isEmpty() ? 1433 : 0);
    if (!named.orElse("").matches("[\\p{L}\\p{N}_$#-]*")) {
      throw parts.malformed("The URL's instance is not a name.");
    }
    if (database.isEmpty()) {
      throw new InvalidValueException(
          "The URL names no database.",
          parts.form() + " Or add ;databaseName=database, and in a shell put the URL in quotes.");
    }
    if (!database.matches("[^,;{}/=]+")) {
      throw parts.malformed(
          "The connector cannot read a database with , ; { } / or = in its name.");
    }
    Host host = new Host(parts.host(address.group(1)), named, optional(port));
    return url(Kind.SQLSERVER, List.of(host), database, split, options);
  }

  private ConnectorUrl oracle(Split split) {
    Map<String, String> options = renamed(split.options(), ORACLE_NAMES);
    String service = once("service", split.path(), options).orElse("");
    String hosts = split.hosts();
    Matcher withSid = Pattern.compile("(.*:\\d+):([^:]+)").matcher(hosts);
    if (withSid.matches()) {
      hosts = withSid.group(1);
      UrlText.putOption(options, "sid", withSid.group(2));
    }
    Host host = host(hosts, 1521);
    if (service.isEmpty() != options.containsKey("sid")) {
      throw parts.malformed("The URL must name either a service or a SID.");
    }
    if (!options.getOrDefault("sid", service).matches("[\\w.$#-]+")
        || !options.getOrDefault("pdb", "none").matches("[\\w$#]+|\"[\\w$#]+\"")) {
      throw parts.malformed("The URL's service, SID or pluggable database is not a name.");
    }
    options.computeIfPresent("protocol", (name, protocol) -> protocol.toLowerCase(Locale.ROOT));
    options.remove("protocol", "tcp");
    if (!options.getOrDefault("protocol", "tcps").equals("tcps")) {
      throw new InvalidValueException("The URL's protocol is unknown.", "Use tcp or tcps.");
    }
    ConnectorUrl url = url(Kind.ORACLE, List.of(host), service, split, options);
    Map<String, String> easyConnect = ConnectorProperties.easyConnectOptions(url);
    if (service.isEmpty() && (options.containsKey("protocol") || !easyConnect.isEmpty())) {
      throw parts.malformed(
          "With a SID, the driver takes neither tcps nor Easy Connect's options.");
    }
    if (easyConnect.values().stream().anyMatch(value -> value.contains("\""))) {
      throw new InvalidValueException("An option of the URL holds a double quote.", "Remove it.");
    }
    return url;
  }

  private ConnectorUrl url(
      Kind kind, List<Host> hosts, String path, Split split, Map<String, String> options) {
    Optional<String> user = once("user", split.user(), options);
    Optional<String> password = once("password", split.password(), options);
    if (user.isEmpty() && password.isPresent()) {
      throw parts.malformed("The URL has a password but no user.");
    }
    if (!options.keySet().stream().allMatch(name -> name.matches("[\\w.-]+"))) {
      throw parts.malformed("The URL has an option that the database's Java driver does not take.");
    }
    return new ConnectorUrl(kind, hosts, path, user, password.map(Secret::new), options);
  }

  /** A host with no instance. A usual port of 0 stands for none. */
  private Host host(String text, int usualPort) {
    Matcher address = address(text);
    if (address.group(2) != null) {
      throw parts.malformed("The URL's host cannot be made out.");
    }
    String name = parts.host(address.group(1));
    return new Host(name, Optional.empty(), optional(parts.port(group(address, 3), usualPort)));
  }

  private Matcher address(String text) {
    if (text.contains(",")) {
      throw UrlText.severalHosts();
    }
    Matcher address = HOST.matcher(text);
    if (!address.matches()) {
      throw parts.malformed("The URL's host cannot be made out.");
    }
    return address;
  }

  private static OptionalInt optional(int port) {
    return port == 0 ? OptionalInt.empty() : OptionalInt.of(port);
  }

  /** Gives each option that matches one of the patterns, in any case, that pattern's key. */
  private static Map<String, String> renamed(
      Map<String, String> options, Map<String, String> patterns) {
    Map<String, String> renamed = new HashMap<>();
    options.forEach(
        (name, value) -> {
          Optional<String> known =
              patterns.keySet().stream()
                  .filter(key -> name.matches("(?i)" + patterns.get(key)))
                  .findFirst();
          UrlText.putOption(renamed, known.orElse(name), value);
        });
    return renamed;
  }
}
