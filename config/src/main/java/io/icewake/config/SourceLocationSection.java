package io.icewake.config;

import java.nio.file.Path;
import java.util.Optional;

/** Reads {@code source.url}, or else {@code source.plugin} and {@code source.connector}. */
final class SourceLocationSection {
  private SourceLocationSection() {}

  static Optional<SourceLocation> read(Setting source, Path folder, Path home) {
    Setting plugin = source.at("plugin");
    Setting connector = source.at("connector");
    if (!plugin.isWritten()) {
      if (connector.isWritten()) {
        connector.fault("names a class in a plug-in.", "Set source.plugin too, or remove it.");
      }
      return url(source.at("url")).map(SourceLocation.class::cast);
    }
    if (source.at("url").isWritten()) {
      plugin.fault(
          "cannot go with source.url.",
          "Keep one: a plug-in finds its database through source.debezium.");
    }
    Optional<String> name = connector.value(SourceLocationSection::className);
    Optional<Path> path = plugin.value(text -> path(text, folder, home));
    if (path.isEmpty()) {
      plugin.missing("is empty.", "Set it to the folder with the connector's jars.");
    }
    return path.map(found -> new PluginFolder(found, name));
  }

  static Optional<SourceUrl> url(Setting setting) {
    try {
      Optional<SourceUrl> url = setting.pieces().map(UrlTemplate::parse);
      if (url.isEmpty()) {
        setting.missing("is required.", "Set it to postgresql://user:password@host:5432/database.");
      }
      return url;
    } catch (InvalidValueException malformed) {
      setting.fault("is not valid. " + malformed.complaint(), malformed.fix());
      return Optional.empty();
    }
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
