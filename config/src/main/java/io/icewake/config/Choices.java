package io.icewake.config;

import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Matches a word against the few that are valid in its place. */
final class Choices {
  private static final int LONGEST_COMPARED = 64;

  private Choices() {}

  static String spelling(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Reads a constant in any case, with a hyphen, an underscore or a space between its words. */
  static <E extends Enum<E>> Function<String, E> of(Class<E> type) {
    List<E> all = List.of(type.getEnumConstants());
    String fix = "Use one of: " + String.join(", ", all.stream().map(Choices::spelling).toList());
    return text ->
        all.stream()
            .filter(constant -> fold(constant.name()).equals(fold(text)))
            .findFirst()
            .orElseThrow(() -> new InvalidValueException("is not a valid choice.", fix + "."));
  }

  static String nearest(String word, Collection<String> valid) {
    return valid.stream().min(Comparator.comparingInt(each -> distance(word, each))).orElseThrow();
  }

  /** The edits between two words, ignoring case and separators. */
  static int distance(String left, String right) {
    String from = fold(left.substring(0, Math.min(left.length(), LONGEST_COMPARED)));
    String to = fold(right);
    int[] row = new int[to.length() + 1];
    Arrays.setAll(row, column -> column);
    for (int i = 1; i <= from.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j <= to.length(); j++) {
        int replaced = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }

  private static String fold(String word) {
    return word.toLowerCase(Locale.ROOT).replaceAll("[-_\\h\\v]", "");
  }
}
