package io.icewake.config;

import static io.icewake.config.Samples.MINIMAL;
import static io.icewake.config.Samples.parse;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

class SchemaTest {
  private final Map<?, ?> schema;

  SchemaTest() throws IOException {
    try (InputStream in = Settings.class.getResourceAsStream("settings.schema.json")) {
      schema = (Map<?, ?>) new Load(LoadSettings.builder().build()).loadFromInputStream(in);
    }
  }

  @Test
  void theSchemaAndTheParserHaveTheSameKeys() {
    List<String> top = new ArrayList<>(List.of("$schema"));
    top.addAll(SettingKeys.TOP);

    assertThat(keys(schema)).isEqualTo(top);
    assertThat(keys(at(schema, "definitions", "table"))).isEqualTo(SettingKeys.TABLE);
    SettingKeys.SECTIONS.forEach(
        (section, valid) -> assertThat(keys(at(schema, "properties", section))).isEqualTo(valid));
  }

  @Test
  void theDefaultsInTheSchemaAreTheParsers() {
    StringBuilder text = new StringBuilder();
    Map<String, String> required = Map.of("url", "postgresql://cdc@db/shop", "warehouse", "lake");
    SettingKeys.SECTIONS.forEach(
        (section, valid) -> {
          text.append(section).append(":\n");
          for (String key : valid) {
            Object value = at(schema, "properties", section, "properties", key).get("default");
            String written =
                value == null
                    ? required.getOrDefault(key, "")
                    : value instanceof String
                        ? "'" + value + "'"
                        : value.toString().replace("*", "'*'");
            text.append("  ").append(key).append(": ").append(written).append('\n');
          }
        });

    assertThat(text).contains("interval: '10s'");
    assertThat(parse(text.toString())).isEqualTo(parse(MINIMAL));
  }

  @Test
  void theReferenceListsEveryKey() throws IOException {
    String page = Files.readString(Path.of("../docs/settings.md"));

    SettingKeys.SECTIONS.forEach(
        (section, valid) ->
            valid.forEach(key -> assertThat(page).contains("| `" + section + "." + key + "` |")));
    SettingKeys.TABLE.forEach(key -> assertThat(page).contains("| `" + key + "` |"));
  }

  private static List<String> keys(Map<?, ?> section) {
    assertThat(section.get("additionalProperties")).isEqualTo(false);
    return at(section, "properties").keySet().stream().map(String::valueOf).toList();
  }

  private static Map<?, ?> at(Map<?, ?> from, String... path) {
    Map<?, ?> node = from;
    for (String key : path) {
      node = (Map<?, ?>) node.get(key);
    }
    return node;
  }
}
