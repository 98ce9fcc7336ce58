package io.icewake.writer.schema;

import static io.icewake.writer.WriterErrorCode.INVALID_TABLE_PROPERTY;

import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.files.ColumnProbe;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;

/**
 * The table properties that the writer sets. Only a change in them is applied, so a property that
 * an administrator has since set in the table stays until the settings speak of it again.
 */
public record WriteProperties(
    long targetFileBytes, long rowGroupBytes, boolean bloomFilters, Map<String, String> chosen) {

  public Map<String, String> properties(TableLayout layout) {
    Map<String, String> properties = new TreeMap<>();
    properties.put(TableProperties.PARQUET_COMPRESSION, "zstd");
    if (chosen.getOrDefault(TableProperties.PARQUET_COMPRESSION, "zstd").equals("zstd")) {
      properties.put(TableProperties.PARQUET_COMPRESSION_LEVEL, "1");
    }
    properties.put(TableProperties.WRITE_TARGET_FILE_SIZE_BYTES, Long.toString(targetFileBytes));
    properties.put(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, Long.toString(rowGroupBytes));
    properties.put(TableProperties.DELETE_GRANULARITY, "file");
    properties.put(TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED, "true");
    properties.put(TableProperties.METADATA_PREVIOUS_VERSIONS_MAX, "20");
    properties.put(TableProperties.MANIFEST_MIN_MERGE_COUNT, "8");
    for (int fieldId : layout.columns().key()) {
      NestedField field = layout.schema().findField(fieldId);
      if (field != null && field.type().isPrimitiveType()) {
        properties.put(TableProperties.METRICS_MODE_COLUMN_CONF_PREFIX + field.name(), "full");
      }
    }
    if (layout.mode() == TableMode.HISTORY) {
      properties.put(
          TableProperties.METRICS_MODE_COLUMN_CONF_PREFIX + ModeColumns.SEQUENCE, "full");
    }
    RowKeys keys = new RowKeys(layout);
    if (layout.mode() != TableMode.HISTORY && (bloomFilters || !keys.allowsEquality())) {
      String column = keys.probeField().name();
      Type type = keys.probeField().type();
      // Trino hashes what it seeks as the table's type, and so misses the ints of a widened column.
      if (ColumnProbe.hasBounds(type) && type.typeId() != Type.TypeID.INTEGER) {
        properties.put(TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX + column, "true");
        properties.put(TableProperties.PARQUET_BLOOM_FILTER_ADAPTIVE_ENABLED, "true");
      }
    }
    chosen.forEach((key, value) -> properties.put(checked(key), value));
    return properties;
  }

  /** What a table's properties become when {@code wanted} takes the place of {@code applied}. */
  public static Map<String, String> merge(
      Map<String, String> table, Map<String, String> applied, Map<String, String> wanted) {
    Map<String, String> merged = new HashMap<>(table);
    merged.keySet().removeIf(key -> applied.containsKey(key) && !wanted.containsKey(key));
    wanted.forEach(
        (key, value) -> {
          if (!value.equals(applied.get(key))) {
            merged.put(key, value);
          }
        });
    return merged;
  }

  private static String checked(String key) {
    if (key.startsWith("icewake.") || TableProperties.RESERVED_PROPERTIES.contains(key)) {
      throw new TableStateException(
          INVALID_TABLE_PROPERTY,
          "The table property " + key + " cannot be set.",
          "Remove it from properties.");
    }
    return key;
  }
}
