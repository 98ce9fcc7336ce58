package io.icewake.config;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Dotted Iceberg names with placeholders, such as {@code lake.{schema}}. */
final class NameTemplate {
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{([a-z]+)}");
  private static final Pattern NOT_LETTER_OR_DIGIT = Pattern.compile("[^\\p{L}\\p{Nd}]");

  private NameTemplate() {}

  /** Splits before filling in, so that a dot in a source's name makes no new level. */
  static List<String> expand(String template, Map<String, String> values) {
    return Arrays.stream(template.split("\\.", -1))
        .map(level -> normalize(fill(level, values)))
        .toList();
  }

  /** Throws {@link InvalidValueException} unless the template yields a name. */
  static String check(String template, List<String> placeholders) {
    String rest = template;
    for (String placeholder : placeholders) {
      rest = rest.replace("{" + placeholder + "}", "x");
    }
    if (rest.contains("{") || rest.contains("}")) {
      throw new InvalidValueException(
          "has an unknown placeholder.", "Use {" + String.join("}, {", placeholders) + "}.");
    }
    if (Arrays.stream(rest.split("\\.", -1)).anyMatch(String::isBlank)) {
      throw new InvalidValueException("has an empty part.", "Put a name on each side of a dot.");
    }
    return template;
  }

  private static String fill(String level, Map<String, String> values) {
    return PLACEHOLDER
        .matcher(level)
        .replaceAll(
            found -> Matcher.quoteReplacement(values.getOrDefault(found.group(1), found.group())));
  }

  private static String normalize(String name) {
    return NOT_LETTER_OR_DIGIT.matcher(name.toLowerCase(Locale.ROOT)).replaceAll("_");
  }
}
