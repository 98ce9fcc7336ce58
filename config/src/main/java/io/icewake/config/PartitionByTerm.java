package io.icewake.config;

import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One term of {@code partition-by}. Spark's and Trino's spellings are both read, and {@link
 * #toString} gives a single one.
 *
 * @param width of a bucket or truncate transform, otherwise 0
 */
public record PartitionByTerm(String transform, int width, String column) {
  private static final Set<String> TIMES = Set.of("year", "month", "day", "hour");
  private static final String ARGUMENT = "\\s*+(\"(?:[^\"]|\"\")++\"\\s*+|[^\"(),]++)";
  private static final Pattern COLUMN = Pattern.compile(ARGUMENT);
  private static final Pattern CALL =
      Pattern.compile("([A-Za-z]++)\\s*+\\(" + ARGUMENT + "(?:," + ARGUMENT + ")?\\)");

  public static PartitionByTerm parse(String text) {
    if (COLUMN.matcher(text).matches()) {
      return new PartitionByTerm("identity", 0, unquote(text));
    }
    Matcher call = CALL.matcher(text);
    if (!call.matches()) {
      throw new InvalidValueException(
          "is not a partition term.",
          "Write status, day(created_at) or \"bucket(16, id)\", which needs its quotes within [ ].");
    }
    String transform = call.group(1).toLowerCase(Locale.ROOT).replaceFirst("s$", "");
    String first = call.group(2).strip();
    String second = call.group(3) == null ? "" : call.group(3).strip();
    if (transform.equals("bucket") || transform.equals("truncate")) {
      if (isWidth(first) && !second.isEmpty()) {
        return new PartitionByTerm(transform, Integer.parseInt(first), unquote(second));
      }
      if (isWidth(second)) {
        return new PartitionByTerm(transform, Integer.parseInt(second), unquote(first));
      }
      throw new InvalidValueException(
          "needs a positive number and a column.", "Write " + transform + "(16, id).");
    }
    if (!TIMES.contains(transform) && !transform.equals("identity") && !transform.equals("void")) {
      throw new InvalidValueException(
          "has an unknown transform.",
          "Use identity, year, month, day, hour, bucket, truncate or void.");
    }
    if (!second.isEmpty()) {
      throw new InvalidValueException("takes one column.", "Write " + transform + "(column).");
    }
    return new PartitionByTerm(transform, 0, unquote(first));
  }

  /** Equal for two terms that Iceberg refuses together, such as two units of time on a column. */
  PartitionByTerm kind() {
    return TIMES.contains(transform) ? new PartitionByTerm("time", 0, column) : this;
  }

  @Override
  public String toString() {
    String name =
        column.matches("[A-Za-z_]\\w*") ? column : '"' + column.replace("\"", "\"\"") + '"';
    return transform.equals("identity")
        ? name
        : transform + "(" + (width > 0 ? width + ", " : "") + name + ")";
  }

  private static boolean isWidth(String text) {
    return text.matches("[1-9][0-9]{0,8}");
  }

  private static String unquote(String argument) {
    String name = argument.strip();
    return name.startsWith("\"")
        ? name.substring(1, name.length() - 1).replace("\"\"", "\"")
        : name;
  }
}
