package io.icewake.writer.files;

import static org.apache.iceberg.TableProperties.PARQUET_DICT_ENCODING_ENABLED_COLUMN_PREFIX;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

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
      Map<String, String> settings, Schema schema, List<@Nullable Object[]> sample) {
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
  private static boolean hardlyRepeats(List<@Nullable Object[]> sample, int position) {
    Set<Object> distinct = new HashSet<>();
    for (@Nullable Object[] row : sample) {
      if (position < row.length && row[position] != null) {
        distinct.add(row[position]);
      }
    }
    long rows = sample.size();
    return 2 * MANY_VALUES * (rows - distinct.size()) < rows * rows;
  }
}
