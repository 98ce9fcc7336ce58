package io.icewake.config;

import java.nio.file.Path;
import java.util.Optional;

/** Reads {@code source.url}, {@code source.plugin} and {@code source.connector}. */
final class SourceLocationSection {
  private SourceLocationSection() {}

  static Optional<SourceLocation> read(Setting source, Path folder, Path home) {
    Setting plugin = source.at("plugin");
    Setting connector = source.at("connector");
    Optional<Path> path = plugin.value(text -> path(text, folder, home));
    Optional<String> name = connector.value(SourceLocationSection::className);
    if (plugin.isWritten() && path.isEmpty()) {
      plugin.missing("is empty.", "Set it to the folder with the connector's jars.");
    } else if (!plugin.isWritten() && connector.isWritten()) {
      connector.fault("names a class in a plug-in.", "Set source.plugin too, or remove it.");
    }
    Optional<SourceLocation> alone =
        path.map(found -> new PluginFolder(found, name, Optional.empty()));
    if (plugin.isWritten() && !source.at("url").isWritten()) {
      return alone;
    }
    DatabaseUrl url = url(source.at("url")).orElse(null);
    if (url instanceof ConnectorUrl other) {
      if (lacksMongoDbPassword(other)) {
        source
            .at("url")
            .fault(
                "has a user but no password.",
                "Write user:${DB_PASSWORD}@ and export that, or name an authMechanism that needs none.");
      }
      DebeziumConnector wanted = other.connector();
      if (plugin.isWritten() && name.isPresent() && !name.get().equals(wanted.className())) {
        connector.fault("contradicts source.url.", "Remove it: the URL chooses the connector.");
      }
      // The launcher sets this property, from ICEWAKE_JARS.
      Path jars = Path.of(System.getProperty("icewake.jars", "jars")).toAbsolutePath().normalize();
      Path found = path.orElse(jars.resolve(wanted.artifact()));
      return Optional.of(
          new PluginFolder(found, Optional.of(wanted.className()), Optional.of(other)));
    }
    if (url != null && plugin.isWritten()) {
      plugin.fault(
          "cannot go with source.url for PostgreSQL, MySQL or MariaDB.",
          "Keep one. With source.reader: debezium, icewake's own copy of Debezium reads the URL.");
      return alone;
    }
    return Optional.ofNullable((SourceUrl) url);
  }

  /** Only Debezium reads through a plug-in. */
  static SourceReader reader(Setting setting, Optional<SourceLocation> location) {
    Optional<SourceReader> reader = setting.value(Choices.of(SourceReader.class));
    if (!(location.orElse(null) instanceof PluginFolder plugin)) {
      return reader.orElse(SourceReader.NATIVE);
    }
    if (reader.equals(Optional.of(SourceReader.NATIVE))) {
      setting.fault(
          "cannot be native, since only Debezium's connector reads %s."
              .formatted(
                  plugin.url().map(url -> url.connector().product()).orElse("a plug-in's source")),
          "Remove it. The native readers are for a source.url of PostgreSQL, MySQL or MariaDB.");
    }
    return SourceReader.DEBEZIUM;
  }

  static Optional<DatabaseUrl> url(Setting setting) {
    try {
      Optional<DatabaseUrl> url = setting.pieces().map(UrlTemplate::parse);
      if (url.isEmpty()) {
        setting.missing("is required.", "Set it to postgresql://user:password@host:5432/database.");
      }
      return url;
    } catch (InvalidValueException malformed) {
      setting.fault("is not valid. " + malformed.complaint(), malformed.fix());
      return Optional.empty();
    }
  }

  /** The connector would only say that its connection string is invalid. */
  private static boolean lacksMongoDbPassword(ConnectorUrl url) {
    return url.connector() == DebeziumConnector.MONGODB
        && url.user().isPresent()
        && url.password().isEmpty()
        && url.options().keySet().stream().noneMatch("authMechanism"::equalsIgnoreCase);
  }

  private static Path path(String text, Path folder, Path home) {
    if (text.contains("://") || !text.matches("\\P{Cc}+")) {
      throw new InvalidValueException("is not a path.", "Unpack the plug-in, and name its folder.");
    }
    return WarehouseLocation.resolve(text, folder, home);
  }

  private static String className(String text) {
    if (!text.matches("[\\w$.]+")) {
      throw new InvalidValueException(
          "is not a class.", "Write it like io.debezium.connector.mongodb.MongoDbConnector.");
    }
    return text;
  }
}
