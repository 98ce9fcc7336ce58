package io.icewake.config;

import static io.icewake.config.SettingsErrorCode.SETTINGS_SYNTAX;
import static io.icewake.config.SettingsErrorCode.SETTINGS_TOO_LARGE;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Gathers the errors of one file, so that they are reported together. */
final class SettingsErrors {
  private static final int MOST_LISTED = 200;

  // Stops before the marks that would lead up to a secret, as in "token:abc" or a URL.
  private static final Pattern HARMLESS = Pattern.compile("[^:=@\\p{C}\\v]{0,64}");

  private final String file;
  private final SortedMap<Integer, Set<SettingsError>> byLine = new TreeMap<>();

  SettingsErrors(String file) {
    this.file = file;
  }

  /** The start of some text from the file, as far as it is safe to show. */
  static String excerpt(String text) {
    Matcher harmless = HARMLESS.matcher(text);
    int end = harmless.lookingAt() ? harmless.end() : 0;
    return end == text.length() ? text : text.substring(0, end) + "...";
  }

  void add(SettingsErrorCode code, int line, String setting, String complaint, String fix) {
    byLine
        .computeIfAbsent(line, first -> new LinkedHashSet<>())
        .add(new SettingsError(code, file + ":" + line, setting, complaint, fix));
  }

  /** Adds an error in the YAML itself. */
  void add(int line, String complaint, String fix) {
    add(SETTINGS_SYNTAX, line, "", complaint, fix);
  }

  /** Adds an error after which nothing more can be read, and returns all of them to be thrown. */
  SettingsException fatal(int line, String complaint, String fix) {
    add(line, complaint, fix);
    return exception();
  }

  /** As {@link #fatal}, for a file that exceeds a limit. */
  SettingsException tooLarge(int line, String complaint, String fix) {
    add(SETTINGS_TOO_LARGE, line, "", complaint, fix);
    return exception();
  }

  void throwIfAny() {
    if (!byLine.isEmpty()) {
      throw exception();
    }
  }

  private SettingsException exception() {
    List<SettingsError> all = byLine.values().stream().flatMap(Set::stream).toList();
    List<SettingsError> listed = new ArrayList<>(all.subList(0, Math.min(all.size(), MOST_LISTED)));
    if (all.size() > MOST_LISTED) {
      String rest = (all.size() - MOST_LISTED) + " more faults are not listed.";
      listed.add(new SettingsError(all.get(MOST_LISTED).code(), file, "", rest, ""));
    }
    return new SettingsException(listed);
  }
}
