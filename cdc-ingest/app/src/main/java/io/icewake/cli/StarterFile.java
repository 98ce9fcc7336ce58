package io.icewake.cli;

import static io.icewake.app.AppErrorCode.invalidArgument;
import static io.icewake.text.YamlQuoting.literal;
import static io.icewake.text.YamlQuoting.printable;
import static io.icewake.text.YamlQuoting.quoted;

import io.icewake.config.ConnectorUrl;
import io.icewake.config.DatabaseUrl;
import io.icewake.config.DebeziumConnector;
import io.icewake.config.Secret;
import io.icewake.config.SourceReader;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import io.icewake.text.Units;
import io.icewake.text.YamlQuoting;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The settings file that {@code init} writes. Every secret in it is a variable. */
final class StarterFile {
  private static final String PASSWORD = "DB_PASSWORD";
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{([A-Za-z_]\\w*)}");
  private static final int MAX_LISTED = 8;

  private final Map<String, String> environment;
  private final Map<String, String> secrets = new LinkedHashMap<>();
  private final DatabaseUrl source;
  private final SourceReader reader;
  private final String url;
  private final String warehouse;

  StarterFile(
      DatabaseUrl source, SourceReader reader, String warehouse, Map<String, String> environment) {
    this.source = source;
    this.reader = reader;
    this.environment = environment;
    this.url = template();
    this.warehouse = warehouse;
  }

  /** The environment in which the file can be read. */
  Map<String, String> environment() {
    Map<String, String> all = new HashMap<>(environment);
    all.putAll(secrets);
    return all;
  }

  /** The variables that the user has yet to set. */
  List<String> variablesToSet() {
    return secrets.keySet().stream()
        .filter(name -> !Objects.equals(secrets.get(name), environment.get(name)))
        .toList();
  }

  /** Enough to connect with. */
  String draft() {
    return "source:\n  url: %s\n%starget:\n  warehouse: %s\n"
        .formatted(quoted(url), readerLine(), quoted(literal(warehouse)));
  }

  /** The whole file. It excludes the tables that would keep the pipeline from starting. */
  String text(String name, DiscoveredTables discovered) {
    StringBuilder notes = new StringBuilder();
    List<String> excluded = new ArrayList<>();
    int listed = 0;
    for (Map.Entry<TableName, Finding> entry : discovered.leftOut().entrySet()) {
      if (entry.getValue().severity() == Finding.Severity.ERROR) {
        excluded.add(YamlQuoting.exactGlob(entry.getKey().toString()));
      }
      if (listed++ < MAX_LISTED) {
        notes.append("  # ").append(printable(entry.getValue().advice())).append('\n');
      }
    }
    if (listed > MAX_LISTED) {
      notes.append(
          "  # And %d more, which `icewake check` lists.\n".formatted(listed - MAX_LISTED));
    }
    String example =
        discovered.tables().stream()
            .findFirst()
            .map(table -> YamlQuoting.exactGlob(table.name().toString()))
            .orElse(exampleSchema() + ".orders");
    return """
        # Test these settings with `icewake check`, and start with `icewake run`.
        name: %s  # Names the pipeline's state%s.

        source:
        %s  url: %s
        %s  # Globs over %s. Found %s to mirror; later ones are picked up.
          include: ["*"]
        %s  exclude: [%s]

        target:
          warehouse: %s  # A folder, relative to this file. It also holds the catalog.

        commit:
          interval: 10s  # How often changes become visible.

        # tables:
        #   %s:
        #     mode: mirror  # Or soft-delete, or history.
        """
        .formatted(
            quoted(name),
            source.scheme().equals("postgresql") ? " and what it makes at the source" : "",
            secrets.isEmpty()
                ? ""
                : "  # Set %s in the environment.\n"
                    .formatted(String.join(" and ", secrets.keySet())),
            quoted(url),
            readerLine(),
            switch (source.scheme()) {
              case "mysql", "mariadb" -> "database.table";
              case "mongodb", "mongodb+srv" -> "database.collection";
              default -> "schema.table";
            },
            count(discovered),
            notes,
            String.join(", ", excluded),
            quoted(literal(warehouse)),
            example);
  }

  /** How many tables there are to mirror, in the source's own word. */
  String count(DiscoveredTables discovered) {
    boolean documents =
        source instanceof ConnectorUrl other && other.connector() == DebeziumConnector.MONGODB;
    return Units.count(discovered.tables().size(), documents ? "collection" : "table");
  }

  private String readerLine() {
    return reader == SourceReader.DEBEZIUM
        ? "  reader: debezium  # Debezium's embedded engine reads the log.\n"
        : "";
  }

  private String exampleSchema() {
    return switch (source.scheme()) {
      case "postgresql" -> "public";
      case "sqlserver" -> "dbo";
      case "oracle" -> "SHOP";
      default -> source.database().matches("\\w+") ? source.database() : "shop";
    };
  }

  private String template() {
    // Only the drivers of PostgreSQL and MySQL have a user to fall back on.
    boolean anonymous = source instanceof ConnectorUrl && source.user().isEmpty();
    String password =
        source.password().map(Secret::reveal).orElse(anonymous ? null : environment.get(PASSWORD));
    String login =
        source.user().map(user -> encoded(user).replace("%23", "#")).orElse("")
            + (password == null ? "" : ":" + variable(PASSWORD, password));
    List<String> options = new ArrayList<>();
    new TreeMap<>(source.options()).forEach((name, value) -> options.add(option(name, value)));
    return "%s://%s%s/%s%s"
        .formatted(
            source.scheme(),
            login.isEmpty() ? "" : login + "@",
            source.address(),
            encoded(source.path()),
            options.isEmpty() ? "" : "?" + String.join("&", options));
  }

  private String option(String name, String value) {
    if (DatabaseUrl.isSecretOption(name)) {
      String variable = "DB_" + name.toUpperCase(Locale.ROOT).replaceAll("\\W", "_");
      return name + "=" + variable(variable, value);
    }
    return name + "=" + encoded(value).replace("%2F", "/");
  }

  /** Stands for a secret, unless the user has already written a variable in its place. */
  private String variable(String name, String value) {
    Matcher own = VARIABLE.matcher(value);
    if (!own.matches()) {
      secrets.put(name, value);
      return "${" + name + "}";
    }
    String set = environment.get(own.group(1));
    if (set == null) {
      throw invalidArgument("The URL uses a variable that is not set.", "Export it.");
    }
    secrets.put(own.group(1), set);
    return value;
  }

  private static String encoded(String part) {
    return URLEncoder.encode(part, StandardCharsets.UTF_8).replace("+", "%20");
  }
}
