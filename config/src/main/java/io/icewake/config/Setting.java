package io.icewake.config;

import static io.icewake.config.SettingsErrorCode.SETTING_INVALID;
import static io.icewake.config.SettingsErrorCode.SETTING_MISSING;
import static io.icewake.config.SettingsErrorCode.SETTING_UNKNOWN;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * One setting of the file, whether or not a value is written for it.
 *
 * <p>Each way to read it returns nothing when the setting is absent, and also after it has recorded
 * an error, so that the caller goes on with the default and finds the other errors. A conversion
 * refuses a value with an {@link InvalidValueException} whose complaint continues the sentence "The
 * value ...".
 */
final class Setting {
  private static final int MAX_KEY_LENGTH = 256;

  private final String path;
  private final int line;
  private final YamlNode node;
  private final VariableExpander variables;
  private final SettingsErrors errors;
  private boolean faulty;

  Setting(String path, int line, YamlNode node, VariableExpander variables, SettingsErrors errors) {
    this.path = path;
    this.line = line;
    this.node = node;
    this.variables = variables;
    this.errors = errors;
  }

  boolean isWritten() {
    return !node.isNull();
  }

  /** Records an error, in words that continue the setting's name. */
  void fault(SettingsErrorCode code, String complaint, String fix) {
    faulty = true;
    errors.add(code, line, path, complaint, fix);
  }

  void fault(String complaint, String fix) {
    fault(SETTING_INVALID, complaint, fix);
  }

  /** Records an error for an absent value, unless another error has explained the absence. */
  void missing(String complaint, String fix) {
    if (!faulty) {
      fault(SETTING_MISSING, complaint, fix);
    }
  }

  /** Reads this as a section, and records an error for each key that is not valid in it. */
  Setting section(List<String> valid) {
    for (YamlNode.Entry entry : written().values()) {
      // Editors find the JSON Schema through this key.
      if (!valid.contains(entry.key()) && !(path.isEmpty() && entry.key().equals("$schema"))) {
        child(entry)
            .fault(SETTING_UNKNOWN, "is not a setting.", SettingKeys.advice(entry.key(), valid));
      }
    }
    return this;
  }

  /** A key of this section. An absent one has the line of the section. */
  Setting at(String key) {
    YamlNode.Entry entry =
        node instanceof YamlNode.Mapping mapping ? mapping.entries().get(key) : null;
    return child(
        entry != null ? entry : new YamlNode.Entry(line, key, new YamlNode.Scalar(line, "", true)));
  }

  /** Reads a mapping whose keys are the user's own, in the order of the file. */
  Map<String, Setting> entries() {
    Map<String, Setting> entries = new LinkedHashMap<>();
    for (YamlNode.Entry entry : written().values()) {
      Setting child = child(entry);
      Optional<String> key =
          variables.expand(entry.key(), entry.line(), path).map(VariableExpander::join);
      if (key.isPresent() && entries.put(key.get(), child) != null) {
        child.fault("is set twice, once the variables are filled in.", "Keep one.");
      }
    }
    return entries;
  }

  /** Reads properties to pass on, as text. Nested keys are joined with dots. */
  Map<String, String> properties() {
    Map<String, String> properties = new LinkedHashMap<>();
    addProperties("", properties);
    return properties;
  }

  /** Reads one value, without the space around it. An error shows the value as it is written. */
  <T> Optional<T> value(Function<String, T> conversion) {
    return text()
        .map(String::strip)
        .filter(text -> !text.isEmpty())
        .flatMap(text -> convert(text, conversion));
  }

  /** Reads one key of this section as {@link #value} does, with its default. */
  <T> T value(String key, Function<String, T> conversion, T fallback) {
    return at(key).value(conversion).orElse(fallback);
  }

  /** Reads one value exactly. No error shows it. */
  Optional<String> text() {
    return pieces().map(VariableExpander::join);
  }

  Optional<List<VariableExpander.Piece>> pieces() {
    if (node.isNull()) {
      return Optional.empty();
    }
    if (!(node instanceof YamlNode.Scalar scalar)) {
      fault("must be one value.", "If it starts with { or [, put it in quotes.");
      return Optional.empty();
    }
    Optional<List<VariableExpander.Piece>> pieces = variables.expand(scalar.text(), line, path);
    faulty |= pieces.isEmpty();
    return pieces;
  }

  /** Reads a list, or one value in place of it. */
  <T> Optional<List<T>> list(Function<String, T> conversion) {
    if (node.isNull()) {
      return Optional.empty();
    }
    if (node instanceof YamlNode.Mapping) {
      fault("must be a list.", "Write [a, b], or start each line with a hyphen and a space.");
      return Optional.empty();
    }
    boolean listed = node instanceof YamlNode.Sequence;
    List<YamlNode> items = node instanceof YamlNode.Sequence list ? list.items() : List.of(node);
    List<T> values = new ArrayList<>();
    for (YamlNode item : items) {
      Setting setting = new Setting(path, item.line(), item, variables, errors);
      setting
          .value(listed ? conversion : conversion.compose(Setting::refuseCommas))
          .ifPresentOrElse(
              values::add,
              () -> setting.missing("has an empty item.", "Remove it, or put a name in quotes."));
    }
    faulty |= values.size() < items.size();
    return faulty ? Optional.empty() : Optional.of(values);
  }

  private static String refuseCommas(String text) {
    if (text.contains(",") && !text.matches("[^,()]*+\\([^()]*+\\)")) {
      throw new InvalidValueException(
          "may be one name or several.", "Write [a, b] for several, or [\"a,b\"] for one.");
    }
    return text;
  }

  private <T> Optional<T> convert(String text, Function<String, T> conversion) {
    try {
      return Optional.of(conversion.apply(text));
    } catch (InvalidValueException refused) {
      String written = node instanceof YamlNode.Scalar scalar ? scalar.text() : "";
      fault("\"" + SettingsErrors.excerpt(written) + "\" " + refused.complaint(), refused.fix());
      return Optional.empty();
    }
  }

  private void addProperties(String prefix, Map<String, String> properties) {
    // Aliases can nest deeper than the text does, and this bounds them too.
    if (prefix.length() > MAX_KEY_LENGTH) {
      fault("makes a key of over " + MAX_KEY_LENGTH + " characters.", "Shorten it.");
      return;
    }
    for (Map.Entry<String, Setting> entry : entries().entrySet()) {
      String key = prefix + entry.getKey();
      Setting child = entry.getValue();
      if (child.node instanceof YamlNode.Mapping) {
        child.addProperties(key + ".", properties);
        continue;
      }
      Optional<String> text = child.text();
      if (text.isEmpty()) {
        child.missing("has no value.", "Write key: value, or \"\" for an empty one.");
      } else if (properties.put(key, text.get()) != null) {
        child.fault("is set twice, nested and with dots.", "Keep one.");
      }
    }
  }

  private Map<String, YamlNode.Entry> written() {
    if (node instanceof YamlNode.Mapping mapping) {
      return mapping.entries();
    }
    if (!node.isNull()) {
      fault("must hold keys.", "Write each as key: value, with the space, on a line of its own.");
    }
    return Map.of();
  }

  private Setting child(YamlNode.Entry entry) {
    String name = (path.isEmpty() ? "" : path + ".") + SettingsErrors.excerpt(entry.key());
    return new Setting(name, entry.line(), entry.value(), variables, errors);
  }
}
