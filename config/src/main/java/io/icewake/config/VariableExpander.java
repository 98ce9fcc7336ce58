package io.icewake.config;

import static io.icewake.config.SettingsErrorCode.SETTINGS_SYNTAX;
import static io.icewake.config.SettingsErrorCode.VARIABLE_NOT_SET;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Fills in environment variables. This happens to each value after the YAML is parsed, and only
 * once, so that what a variable holds is never taken for YAML or for another variable.
 */
final class VariableExpander {
  private static final long MAX_CHARACTERS = 4 << 20;

  // An escape, or a start with the rest of a variable. A default may hold a {placeholder}.
  private static final Pattern USE =
      Pattern.compile(
          "\\$\\$\\{|\\$\\{(?:([A-Za-z_]\\w*+)(?::-((?:[^{}]++|(?<!\\$)\\{\\w*+})*+))?})?");

  /** A stretch of a value, either written in the file or taken from a variable. */
  record Piece(String text, boolean fromVariable) {}

  private final Map<String, String> environment;
  private final SettingsErrors errors;
  private final Optional<String> unsetValue;
  private long characters;

  /** An unset variable is an error, unless {@code unsetValue} gives it a value. */
  VariableExpander(
      Map<String, String> environment, Optional<String> unsetValue, SettingsErrors errors) {
    this.unsetValue = unsetValue;
    this.environment = environment;
    this.errors = errors;
  }

  static String join(List<Piece> pieces) {
    return String.join("", pieces.stream().map(Piece::text).toList());
  }

  /** Empty after an error. */
  Optional<List<Piece>> expand(String text, int line, String setting) {
    List<Piece> pieces = new ArrayList<>();
    boolean complete = true;
    int from = 0;
    Matcher use = USE.matcher(text);
    while (use.find()) {
      pieces.add(new Piece(text.substring(from, use.start()), false));
      from = use.end();
      if (use.group().startsWith("$$")) {
        pieces.add(new Piece("${", false));
      } else {
        Optional<String> value = value(use, line, setting);
        complete &= value.isPresent();
        pieces.add(new Piece(value.orElse(""), true));
      }
    }
    pieces.add(new Piece(text.substring(from), false));
    return complete ? Optional.of(pieces) : Optional.empty();
  }

  private Optional<String> value(Matcher use, int line, String setting) {
    String name = use.group(1);
    if (name == null) {
      String fix = "Write ${NAME}, ${NAME:-default}, or $${ for ${.";
      errors.add(SETTINGS_SYNTAX, line, setting, "has a malformed variable.", fix);
      return Optional.empty();
    }
    String fallback = use.group(2);
    String value = environment.get(name);
    if (fallback != null && (value == null || value.isEmpty())) {
      return Optional.of(fallback);
    }
    if (value == null && unsetValue.isPresent()) {
      return unsetValue;
    }
    if (value == null) {
      String shown = SettingsErrors.excerpt(name);
      String complaint = "uses the variable " + shown + ", which is not set.";
      String fix = "Export it, or write ${" + shown + ":-default}.";
      errors.add(VARIABLE_NOT_SET, line, setting, complaint, fix);
      return Optional.empty();
    }
    characters += value.length();
    if (characters > MAX_CHARACTERS) {
      throw errors.tooLarge(
          line, "Variables expand the file past 4 MiB.", "Use fewer or shorter ones.");
    }
    return Optional.of(value);
  }
}
