package io.icewake.plugin;

import io.icewake.config.Settings;
import io.icewake.source.TableName;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** The settings that only MongoDB's connector has. */
record MongoSettings(Settings settings) {
  static final String URL = "mongodb.connection.string";
  static final String UPDATES = "capture.mode.full.update.type";

  /** The user's value, or an empty one. */
  String get(String key) {
    return settings.source().debezium().getOrDefault(key, "").strip();
  }

  /** Whether the user has chosen to have the connector look up each update's document. */
  boolean usesLookupOnly() {
    return get(UPDATES).equalsIgnoreCase("lookup");
  }

  /** Whether the user has chosen to take documents from nowhere but post-images. */
  boolean usesPostImagesOnly() {
    return get(UPDATES).equalsIgnoreCase("post_image");
  }

  /** Whether icewake reads the document of an update that comes with no post-image. */
  boolean completesUpdates() {
    return !usesLookupOnly() && !usesPostImagesOnly();
  }

  /** The database that the change stream is limited to. */
  Optional<String> database() {
    return get("capture.scope").matches("(?i)database|collection")
        ? Optional.of(get("capture.target").replaceFirst("\\..*", ""))
        : Optional.empty();
  }

  /** The collection that the change stream is limited to. */
  Optional<TableName> collection() {
    return database()
        .filter(database -> get("capture.scope").equalsIgnoreCase("collection"))
        .map(name -> new TableName(name, get("capture.target").replaceFirst("[^.]*\\.?", "")));
  }

  /** Differs between change streams that carry different events. */
  String scope() {
    return collection().map(TableName::toString).or(this::database).orElse("");
  }

  /** Adds what icewake needs to the settings of a task or a client. */
  Map<String, String> configure(Map<String, String> common) {
    Map<String, String> properties = new HashMap<>(common);
    properties.computeIfPresent(URL, (key, url) -> readingMajority(url.strip()));
    // This asks for a post-image only where there is one.
    properties.put(UPDATES, usesLookupOnly() ? "lookup" : "post_image");
    properties.put("provide.transaction.metadata", "false");
    // MongoDB refuses a lost token itself. The connector's test of it also fails on any other
    // error, and on the token of an event that was split.
    properties.put("internal.log.position.check.enable", "false");
    return properties;
  }

  /** A copy must hold nothing that a failover can take back, since no event would tell of that. */
  private static String readingMajority(String url) {
    if (url.toLowerCase(Locale.ROOT).contains("readconcernlevel=")) {
      return url;
    }
    String joint = url.contains("?") ? "&" : url.matches("[^/]*//[^/]*") ? "/?" : "?";
    return url.replaceFirst("&$", "")
        + (url.endsWith("?") ? "" : joint)
        + "readConcernLevel=majority";
  }
}
