package io.icewake.config;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/**
 * The {@code source} section.
 *
 * @param debezium connector properties, which may hold secrets. They include those that a {@link
 *     ConnectorUrl} stands for.
 * @param copyRate bytes for each second, over all connections; empty for no limit
 */
public record SourceSettings(
    SourceLocation location,
    SourceReader reader,
    List<Glob> include,
    List<Glob> exclude,
    String publication,
    String slot,
    Map<String, String> debezium,
    OnBadValue onBadValue,
    int copyThreads,
    OptionalLong copyRate) {
  public SourceSettings {
    include = List.copyOf(include);
    exclude = List.copyOf(exclude);
    debezium = Map.copyOf(debezium);
  }

  /** The URL of PostgreSQL, MySQL or MariaDB, which only their sources may ask for. */
  public SourceUrl url() {
    return (SourceUrl) location;
  }

  /** Whether some {@code include} pattern matches the table and no {@code exclude} pattern does. */
  public boolean includes(String schema, String table) {
    return include.stream().anyMatch(glob -> glob.matches(schema, table))
        && exclude.stream().noneMatch(glob -> glob.matches(schema, table));
  }

  /** A message without the secrets in {@link #debezium}, which a connector may have quoted. */
  public String mask(String message) {
    Map<String, String> properties = new HashMap<>(debezium);
    // A connection string has them encoded, and a driver may quote them decoded.
    if (location.databaseUrl().orElse(null) instanceof ConnectorUrl url) {
      url.options().forEach((name, value) -> properties.put("url." + name, value));
      url.password().ifPresent(secret -> properties.put("url.password", secret.reveal()));
    }
    return PropertySecrets.mask(message, properties);
  }

  @Override
  public String toString() {
    return ("SourceSettings[location=%s, reader=%s, include=%s, exclude=%s, publication=%s, slot=%s, debezium=%s,"
            + " onBadValue=%s, copyThreads=%d, copyRate=%s]")
        .formatted(
            location,
            reader,
            include,
            exclude,
            publication,
            slot,
            debezium.keySet(),
            onBadValue,
            copyThreads,
            copyRate);
  }
}
