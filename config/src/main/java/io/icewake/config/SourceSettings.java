package io.icewake.config;

import java.util.List;
import java.util.Map;

/**
 * The {@code source} section.
 *
 * @param debezium connector properties, which may hold secrets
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
    int copyThreads) {
  public SourceSettings {
    include = List.copyOf(include);
    exclude = List.copyOf(exclude);
    debezium = Map.copyOf(debezium);
  }

  /** The URL, which only a source that is not a plug-in may ask for. */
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
    return PropertySecrets.mask(message, debezium);
  }

  @Override
  public String toString() {
    return ("SourceSettings[location=%s, reader=%s, include=%s, exclude=%s, publication=%s, slot=%s, debezium=%s,"
            + " onBadValue=%s, copyThreads=%d]")
        .formatted(
            location,
            reader,
            include,
            exclude,
            publication,
            slot,
            debezium.keySet(),
            onBadValue,
            copyThreads);
  }
}
