package io.icewake.config;

import java.util.List;
import java.util.Map;

/** A YAML value with its line. Scalars stay text: the setting decides what the text means. */
sealed interface YamlNode {
  int line();

  /** Whether this is YAML's null, or nothing at all. */
  default boolean isNull() {
    return this instanceof Scalar scalar
        && scalar.plain()
        && scalar.text().matches("|~|null|Null|NULL");
  }

  record Scalar(int line, String text, boolean plain) implements YamlNode {}

  record Sequence(int line, List<YamlNode> items) implements YamlNode {}

  record Mapping(int line, Map<String, Entry> entries) implements YamlNode {}

  /** A key of a mapping, with the key's line. */
  record Entry(int line, String key, YamlNode value) {}
}
