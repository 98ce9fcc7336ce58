package io.icewake.readers;

import io.icewake.config.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** An engine that icewake can write the settings for. */
public enum QueryEngine {
  SPARK,
  TRINO,
  PYICEBERG;

  /**
   * The lines of the engine's own settings file, with comments that say how to use it.
   *
   * @param url where the engine reaches icewake's HTTP port, if it is to read through that
   */
  public List<String> lines(Settings settings, Optional<String> url) {
    ReaderProperties access = ReaderProperties.of(settings, catalogTypes(), url);
    List<String> lines = new ArrayList<>();
    if (access.served()) {
      lines.add("# Needs `icewake run` or `icewake serve` to be running.");
    }
    if (access.isLocal()) {
      lines.add("# The engine must be able to read the warehouse folder, at the same path.");
    }
    lines.addAll(
        switch (this) {
          case SPARK -> SparkSettings.lines(access);
          case TRINO -> TrinoSettings.lines(access, hasNestedNamespaces(settings));
          case PYICEBERG -> PyIcebergSettings.lines(access, settings.index().deletes());
        });
    return lines;
  }

  private Set<String> catalogTypes() {
    return this == SPARK
        ? Set.of("rest", "jdbc", "hive", "glue", "hadoop", "nessie", "bigquery", "")
        : Set.of("rest", "jdbc", "hive", "glue");
  }

  private static boolean hasNestedNamespaces(Settings settings) {
    return settings.target().namespace().contains(".")
        || settings.tables().stream()
            .flatMap(rule -> rule.name().stream())
            .anyMatch(name -> name.indexOf('.') != name.lastIndexOf('.'));
  }
}
