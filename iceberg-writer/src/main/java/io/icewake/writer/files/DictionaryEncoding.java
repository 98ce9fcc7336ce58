package io.icewake.writer.files;

import static org.apache.iceberg.TableProperties.PARQUET_DICT_ENCODING_ENABLED_COLUMN_PREFIX;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Parquet builds a dictionary for every column of every row group, and throws it away once it finds
 * that the values hardly repeat. A sample tells that beforehand.
 */
final class DictionaryEncoding {
  /** With this many distinct values, a dictionary's numbers save little in one row group. */
  private static final long MANY_VALUES = 50_000;

  private static final int LEAST_SAMPLE = 150;

  private DictionaryEncoding() {}

  /** Adds to a file's settings, and never overrules one. */
  static Map<String, String> disableWhereUseless(
      Map<String, String> settings, Schema schema, List<PackedRow> sample) {
    if (sample.size() < LEAST_SAMPLE) {
      return settings;
    }
    Map<String, String> chosen = new HashMap<>(settings);
    for (int position = 0; position < schema.columns().size(); position++) {
      NestedField field = schema.columns().get(position);
      if (field.type().isPrimitiveType() && hardlyRepeats(sample, position)) {
        chosen.putIfAbsent(PARQUET_DICT_ENCODING_ENABLED_COLUMN_PREFIX + field.name(), "false");
      }
    }
    return chosen;
  }

  /** Among n rows drawn from d values, about n²/2d repeat an earlier one. */
  private static boolean hardlyRepeats(List<PackedRow> sample, int position) {
    long distinct =
        sample.stream()
            .filter(row -> !row.isNull(position))
            .mapToLong(row -> row.hash(position))
            .distinct()
            .count();
    long rows = sample.size();
    return 2 * MANY_VALUES * (rows - distinct) < rows * rows;
  }
}
