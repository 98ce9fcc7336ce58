package io.icewake.cli;

import static io.icewake.app.AppErrorCode.invalidArgument;
import static io.icewake.text.YamlQuoting.literal;
import static io.icewake.text.YamlQuoting.printable;
import static io.icewake.text.YamlQuoting.quoted;

import io.icewake.config.Secret;
import io.icewake.config.SourceUrl;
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
  private static final Pattern SECRET_OPTION =
      Pattern.compile("(?i).*(pass|pwd|secret|token|credential).*");
  private static final int MAX_LISTED = 8;

  private final Map<String, String> environment;
  private final Map<String, String> secrets = new LinkedHashMap<>();
  private final String url;
  private final String warehouse;

  StarterFile(SourceUrl source, String warehouse, Map<String, String> environment) {
    this.environment = environment;
    this.url = template(source);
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
    return "source:\n  url: %s\ntarget:\n  warehouse: %s\n"
        .formatted(quoted(url), quoted(literal(warehouse)));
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
            .orElse("public.orders");
    return """
        # Test these settings with `icewake check`, and start with `icewake run`.
        name: %s  # Names the pipeline's state and what it makes at the source.

        source:
        %s  url: %s
          # Globs over schema.table. Found %s to mirror; later ones are picked up.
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
            secrets.isEmpty()
                ? ""
                : "  # Set %s in the environment.\n"
                    .formatted(String.join(" and ", secrets.keySet())),
            quoted(url),
            Units.count(discovered.tables().size(), "table"),
            notes,
            String.join(", ", excluded),
            quoted(literal(warehouse)),
            example);
  }

  private String template(SourceUrl source) {
    String password = source.password().map(Secret::reveal).orElse(environment.get(PASSWORD));
    String login =
        source.user().map(StarterFile::encoded).orElse("")
            + (password == null ? "" : ":" + variable(PASSWORD, password));
    List<String> options = new ArrayList<>();
    new TreeMap<>(source.options()).forEach((name, value) -> options.add(option(name, value)));
    return "%s://%s%s:%s/%s%s"
        .formatted(
            source.kind().name().toLowerCase(Locale.ROOT),
            login.isEmpty() ? "" : login + "@",
            source.host(),
            source.port(),
            encoded(source.database()),
            options.isEmpty() ? "" : "?" + String.join("&", options));
  }

  private String option(String name, String value) {
    if (SECRET_OPTION.matcher(name).matches()) {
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
