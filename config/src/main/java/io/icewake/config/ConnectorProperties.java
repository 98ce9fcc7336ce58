package io.icewake.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.net.URLEncoder;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Turns a URL into its connector's properties, and adds those of {@code source.debezium}. */
final class ConnectorProperties {
  private static final String SCOPE = "capture.scope";
  private static final String TARGET = "capture.target";

  /** What says where a JDBC connection goes, also if the URL gives it no value. */
  private static final String JDBC_ADDRESS =
      "database\\.(url|server(name)?|port(number)?|instance(name)?|database(name)?|dbname)";

  private static final Pattern OWN_TABLE_LIST =
      Pattern.compile(
          "(?is)table\\.(in|ex)clude\\.list=.*|log\\.mining\\.query\\.filter\\.mode=(?!none$).*"
              + "|log\\.mining\\.buffer\\.(deferred|memory\\.legacy)\\.transaction\\.start=true");

  private ConnectorProperties() {}

  /** Records an error for each of the setting's keys that contradicts the URL. */
  static Map<String, String> merge(
      ConnectorUrl url, List<Glob> include, List<Glob> exclude, Setting debezium) {
    Map<String, String> own = debezium.properties();
    Map<String, String> merged =
        switch (url.connector()) {
          case MONGODB -> mongoDb(url);
          case SQLSERVER -> sqlServer(url);
          case ORACLE -> oracle(url);
        };
    Map<String, String> derived = new HashMap<>();
    merged.forEach((key, value) -> derived.put(canonical(key), value));
    own.forEach(
        (key, value) -> {
          if (contradicts(url, derived, canonical(key), value, own)) {
            debezium.fault(
                "has %s, which contradicts source.url.".formatted(SettingsErrors.excerpt(key)),
                key.startsWith("capture.")
                    ? "Remove it. For other databases, take the database out of the URL, and name the user's with ?authSource=."
                    : "Remove it, and say it in the URL.");
          }
        });
    if (url.connector() != DebeziumConnector.MONGODB && !choosesTables(own)) {
      putTableList(include, exclude, merged);
    }
    merged.putAll(own);
    return merged;
  }

  /** The options that Oracle's driver reads from its URL. Its properties have dots in them. */
  static Map<String, String> easyConnectOptions(ConnectorUrl url) {
    Map<String, String> options = new TreeMap<>(url.options());
    options.keySet().removeIf(name -> name.matches("pdb|sid|protocol|.*\\..*"));
    return options;
  }

  private static Map<String, String> mongoDb(ConnectorUrl url) {
    String password = url.password().map(secret -> ":" + encoded(secret.reveal())).orElse("");
    String query =
        new TreeMap<>(url.options())
            .entrySet().stream()
                .map(
                    option ->
                        option.getKey() + "=" + encoded(option.getValue()).replace("%3A", ":"))
                .collect(joining("&"));
    Map<String, String> properties = new HashMap<>();
    properties.put(
        "mongodb.connection.string",
        "%s://%s%s/%s%s"
            .formatted(
                url.scheme(),
                url.user().map(user -> encoded(user) + password + "@").orElse(""),
                url.address(),
                encoded(url.path()),
                query.isEmpty() ? "" : "?" + query));
    if (!url.database().isEmpty()) {
      properties.put(SCOPE, "database");
      properties.put(TARGET, url.database());
    }
    return properties;
  }

  private static Map<String, String> sqlServer(ConnectorUrl url) {
    Map<String, String> properties = jdbc(url);
    properties.put("database.names", url.database());
    url.hosts().get(0).instance().ifPresent(name -> properties.put("database.instance", name));
    url.options().forEach((name, value) -> properties.put("driver." + name, value));
    return properties;
  }

  private static Map<String, String> oracle(ConnectorUrl url) {
    Map<String, String> properties = jdbc(url);
    Map<String, String> options = url.options();
    properties.put("database.dbname", options.getOrDefault("sid", url.path()));
    options.forEach(
        (name, value) -> {
          if (name.equals("pdb")) {
            properties.put("database.pdb.name", value);
          } else if (name.contains(".")) {
            properties.put("driver." + name, value);
          }
        });
    String query =
        easyConnectOptions(url).entrySet().stream()
            .map(
                option ->
                    option.getKey()
                        + "="
                        + option.getValue().replaceFirst("(?s)^.*[^\\w./-].*", "\"$0\""))
            .collect(joining("&"));
    if (options.containsKey("sid")) {
      properties.put(
          "database.url", "jdbc:oracle:thin:@" + url.address() + ":" + options.get("sid"));
    } else if (options.containsKey("protocol") || !query.isEmpty()) {
      properties.put(
          "database.url",
          "jdbc:oracle:thin:@%s://%s/%s%s"
              .formatted(
                  options.getOrDefault("protocol", "tcp"),
                  url.address(),
                  url.path(),
                  query.isEmpty() ? "" : "?" + query));
    }
    return properties;
  }

  private static Map<String, String> jdbc(ConnectorUrl url) {
    Map<String, String> properties = new HashMap<>();
    ConnectorUrl.Host host = url.hosts().get(0);
    properties.put("database.hostname", host.name());
    host.port().ifPresent(port -> properties.put("database.port", Integer.toString(port)));
    url.user().ifPresent(user -> properties.put("database.user", user));
    url.password().ifPresent(secret -> properties.put("database.password", secret.reveal()));
    return properties;
  }

  /** A driver gets the keys under both prefixes, and SQL Server's takes them in any case. */
  private static String canonical(String key) {
    return key.toLowerCase(Locale.ROOT).replaceFirst("^driver\\.", "database.");
  }

  private static boolean contradicts(
      ConnectorUrl url,
      Map<String, String> derived,
      String key,
      String value,
      Map<String, String> own) {
    if (key.matches("capture\\.(scope|target)")
        && own.getOrDefault(SCOPE, "").strip().equalsIgnoreCase("collection")
        && own.getOrDefault(TARGET, "").strip().startsWith(url.database() + ".")) {
      return false;
    }
    if (derived.containsKey(key)) {
      return !value.equals(derived.get(key));
    }
    return switch (key) {
      // The driver would take the connection string's, and pass over these.
      case "mongodb.user", "mongodb.password", "mongodb.authsource" -> url.user().isPresent();
      case "mongodb.ssl.enabled" ->
          url.options().entrySet().stream()
              .filter(option -> option.getKey().matches("(?i)tls|ssl"))
              .anyMatch(option -> !option.getValue().equalsIgnoreCase(value.strip()));
      default -> key.matches(JDBC_ADDRESS);
    };
  }

  /**
   * Whether the connector's table list is left to the user. LogMiner's filter mode puts it into
   * SQL, which has other patterns than Java. With deferred starts, a transaction that is open while
   * the list grows would not be mined again from its start.
   */
  private static boolean choosesTables(Map<String, String> own) {
    return own.entrySet().stream()
        .map(property -> property.getKey() + "=" + property.getValue().strip())
        .anyMatch(OWN_TABLE_LIST.asMatchPredicate());
  }

  /** Has the connector read exactly the tables that are mirrored. */
  private static void putTableList(
      List<Glob> include, List<Glob> exclude, Map<String, String> properties) {
    if (exclude.isEmpty() && include.contains(new Glob("*"))) {
      return;
    }
    // Debezium ignores case unless the pattern says otherwise, and takes only one of its two lists.
    properties.put(
        "table.include.list",
        "(?s-i)" + (exclude.isEmpty() ? "" : "(?!" + anyOf(exclude) + "\\z)") + anyOf(include));
  }

  private static String anyOf(List<Glob> globs) {
    return globs.stream().map(Glob::regex).sorted().collect(joining("|", "(?:", ")"));
  }

  private static String encoded(String part) {
    return URLEncoder.encode(part, UTF_8).replace("+", "%20");
  }
}
