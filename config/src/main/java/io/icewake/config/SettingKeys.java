package io.icewake.config;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The valid keys of each section. The JSON Schema lists the same ones. */
final class SettingKeys {
  static final List<String> TOP =
      List.of(
          "name",
          "source",
          "target",
          "commit",
          "index",
          "maintenance",
          "http",
          "retry",
          "audit",
          "tables",
          "hash-secret");

  static final Map<String, List<String>> SECTIONS =
      Map.of(
          "source",
          List.of(
              "url",
              "reader",
              "plugin",
              "connector",
              "include",
              "exclude",
              "publication",
              "slot",
              "debezium",
              "on-bad-value",
              "copy-threads",
              "copy-rate"),
          "target",
          List.of("warehouse", "catalog", "namespace", "format-version"),
          "commit",
          List.of("interval", "buffer"),
          "index",
          List.of("deletes", "memory"),
          "maintenance",
          List.of("enabled", "keep-snapshots", "max-snapshots", "keep-for-consumers"),
          "http",
          List.of("listen", "hosts", "token"),
          "retry",
          List.of("give-up-after", "hold-log-for", "hold-log-size"),
          "audit",
          List.of("every", "duty"));

  static final List<String> TABLE =
      List.of("name", "mode", "key", "partition-by", "columns", "properties", "on-partition-drop");

  private SettingKeys() {}

  /** What to do about a key that is not among the valid ones of its place. */
  static String advice(String unknown, List<String> valid) {
    String nearest = Choices.nearest(unknown, valid);
    if (Choices.distance(unknown, nearest) <= 1) {
      return "Did you mean \"" + nearest + "\"?";
    }
    List<String> homes = new ArrayList<>();
    SECTIONS.forEach(
        (section, keys) ->
            keys.stream()
                .filter(key -> unknown.equals(key) || unknown.equals(section + "." + key))
                .forEach(key -> homes.add("Indent \"" + key + "\" under \"" + section + ":\".")));
    if (TOP.contains(unknown)) {
      homes.add("Move it to the top level, with no indentation.");
    } else if (TABLE.contains(unknown)) {
      homes.add("Indent it under a table's name, in \"tables:\".");
    }
    return homes.stream()
        .findFirst()
        .orElse(
            "Did you mean \"%s\"? Valid here: %s.".formatted(nearest, String.join(", ", valid)));
  }
}
