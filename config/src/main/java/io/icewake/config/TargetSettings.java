package io.icewake.config;

import java.util.Map;

/**
 * The {@code target} section.
 *
 * @param warehouse has a scheme and no trailing slash, and is not percent-encoded
 * @param catalog Iceberg's own properties, which may hold secrets
 * @param namespace a template, which {@link Settings#table} fills in
 */
public record TargetSettings(
    String warehouse, Map<String, String> catalog, String namespace, int formatVersion) {
  public TargetSettings {
    catalog = Map.copyOf(catalog);
  }

  @Override
  public String toString() {
    return "TargetSettings[warehouse=%s, catalog=%s, namespace=%s, formatVersion=%d]"
        .formatted(warehouse, catalog.keySet(), namespace, formatVersion);
  }
}
