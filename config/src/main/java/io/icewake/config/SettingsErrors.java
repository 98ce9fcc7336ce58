package io.icewake.config;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Gathers the faults of one file, so that they are reported together. */
final class SettingsErrors {
  private static final int MOST_LISTED = 200;

  // Stops before the marks that would lead up to a secret, as in "token:abc" or a URL.
  private static final Pattern HARMLESS = Pattern.compile("[^:=@\\p{C}\\v]{0,64}");

  private record Fault(int line, String text) {}

  private final String file;
  private final Set<Fault> found = new LinkedHashSet<>();

  SettingsErrors(String file) {
    this.file = file;
  }

  /** The start of some text from the file, as far as it is safe to show. */
  static String excerpt(String text) {
    Matcher harmless = HARMLESS.matcher(text);
    int end = harmless.lookingAt() ? harmless.end() : 0;
    return end == text.length() ? text : text.substring(0, end) + "...";
  }

  void add(int line, String text) {
    found.add(new Fault(line, text));
  }

  /** Adds a fault after which nothing more can be read, and returns all of them to be thrown. */
  SettingsException fatal(int line, String text) {
    add(line, text);
    return exception();
  }

  void throwIfAny() {
    if (!found.isEmpty()) {
      throw exception();
    }
  }

  private SettingsException exception() {
    List<String> lines = new ArrayList<>();
    found.stream()
        .sorted(Comparator.comparingInt(Fault::line))
        .limit(MOST_LISTED)
        .forEach(fault -> lines.add(file + ":" + fault.line() + ": " + fault.text()));
    if (found.size() > MOST_LISTED) {
      lines.add(file + ": " + (found.size() - MOST_LISTED) + " more faults are not listed.");
    }
    return new SettingsException(lines);
  }
}
