package io.icewake.verify;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One key at which the mirror is wrong.
 *
 * @param key by column, with long values cut short; the whole row, for a table with no key
 * @param columns those whose values differ
 * @param rows how many rows are missing, extra or surplus
 */
public record RowDifference(
    Kind kind, Map<String, @Nullable String> key, List<String> columns, long rows) {
  /** What is wrong. */
  public enum Kind {
    /** Only the source has the row. */
    MISSING,
    /** Only the mirror has the row. */
    EXTRA,
    /** Both have the key, with other values. */
    DIFFERENT,
    /** The mirror has the key more than once. */
    DUPLICATE;

    /** The kind in the words of reports. */
    @JsonValue
    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  String line() {
    return "%-9s %s%s%s"
        .formatted(
            kind.label(),
            key.entrySet().stream()
                .map(part -> part.getKey() + "=" + quoted(part.getValue()))
                .collect(Collectors.joining(", ")),
            columns.isEmpty() ? "" : " in " + String.join(", ", columns),
            rows == 1 ? "" : " (" + rows + " rows)");
  }

  private static String quoted(@Nullable String value) {
    if (value == null) {
      return "NULL";
    }
    boolean plain = value.matches("[\\w.:+@-]+") && !value.equals("NULL");
    return plain ? value : "'" + value.replace("'", "''") + "'";
  }
}
