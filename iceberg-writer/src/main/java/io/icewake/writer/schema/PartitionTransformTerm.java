package io.icewake.writer.schema;

import static io.icewake.writer.WriterErrorCode.INVALID_PARTITION_BY;

import io.icewake.writer.TableStateException;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code partition-by}.
 *
 * @param transform as Iceberg's metadata spells it, such as {@code bucket[16]}
 * @param column as the user wrote it, with any quotes
 */
record PartitionTransformTerm(String text, String transform, String column) {
  private static final Pattern CALL = Pattern.compile("(\\w+)\\s*\\((.*)\\)", Pattern.DOTALL);
  private static final Pattern WIDTH_FIRST = Pattern.compile("(\\d{1,9})\\s*,(.+)", Pattern.DOTALL);
  private static final Pattern WIDTH_LAST = Pattern.compile("(.+),\\s*(\\d{1,9})", Pattern.DOTALL);

  static PartitionTransformTerm parse(String text) {
    Matcher call = CALL.matcher(text.strip());
    if (!call.matches()) {
      return new PartitionTransformTerm(text, "identity", text.strip());
    }
    String name = call.group(1).toLowerCase(Locale.ROOT);
    String arguments = call.group(2).strip();
    return switch (name) {
      case "identity", "void", "year", "month", "day", "hour" ->
          new PartitionTransformTerm(text, name, arguments);
      case "years", "months", "days", "hours" ->
          new PartitionTransformTerm(text, name.substring(0, name.length() - 1), arguments);
      case "bucket", "truncate" -> withWidth(text, name, arguments);
      default ->
          throw refusal(
              text, "Use a column, or one of year, month, day, hour, bucket and truncate.");
    };
  }

  private static PartitionTransformTerm withWidth(String text, String name, String arguments) {
    Matcher first = WIDTH_FIRST.matcher(arguments);
    Matcher last = WIDTH_LAST.matcher(arguments);
    int width = 0;
    String column = "";
    if (first.matches()) {
      width = Integer.parseInt(first.group(1));
      column = first.group(2);
    } else if (last.matches()) {
      width = Integer.parseInt(last.group(2));
      column = last.group(1);
    }
    if (width == 0) {
      throw refusal(text, "Give a positive number and a column, as in " + name + "(16, id).");
    }
    return new PartitionTransformTerm(text, name + "[" + width + "]", column.strip());
  }

  /**
   * The column that this names, as the source or else as the table calls it: exactly, or else,
   * unless it is quoted, in any case.
   */
  @Nullable NestedField findIn(TableLayout layout) {
    Schema schema = layout.schema();
    ColumnMap columns = layout.columns();
    boolean quoted = column.length() > 1 && column.startsWith("\"") && column.endsWith("\"");
    String name = quoted ? column.substring(1, column.length() - 1).replace("\"\"", "\"") : column;
    NestedField exact =
        schema.asStruct().field(columns.storedNames(schema).getOrDefault(name, name));
    if (exact != null || quoted) {
      return exact;
    }
    List<NestedField> similar =
        schema.columns().stream()
            .filter(field -> columns.sourceName(field).equalsIgnoreCase(name))
            .toList();
    return similar.size() == 1 ? similar.get(0) : null;
  }

  static TableStateException refusal(String text, String fix) {
    return new TableStateException(
        INVALID_PARTITION_BY, "Cannot use " + text + " in partition-by.", fix);
  }
}
