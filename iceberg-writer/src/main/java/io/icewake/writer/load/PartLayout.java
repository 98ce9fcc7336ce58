package io.icewake.writer.load;

import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.schema.TypePromotion;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.types.Types.NestedField;

/**
 * The layout that some of a copy's files were written with, in a form that can be stored.
 *
 * @param schemaJson as Iceberg writes it, and so is {@code specJson}
 * @param fields the field id of each source column id
 */
record PartLayout(String schemaJson, String specJson, Map<Integer, Integer> fields) {
  static PartLayout of(TableLayout layout) {
    return new PartLayout(
        SchemaParser.toJson(layout.schema()),
        PartitionSpecParser.toJson(layout.spec()),
        layout.columns().fields());
  }

  Schema schema() {
    return SchemaParser.fromJson(schemaJson);
  }

  PartitionSpec spec() {
    return PartitionSpecParser.fromJson(schema(), specJson);
  }

  StoredRowProjection projectedTo(TableLayout layout, Map<Integer, Object> defaults) {
    return new StoredRowProjection(schema(), fields, layout, defaults);
  }

  /**
   * Whether a table of this layout can have the files as they are. A file with a column that has
   * gone cannot, since that column may be excluded now.
   */
  boolean fits(TableLayout layout, Map<Integer, Object> defaults) {
    Map<Integer, Integer> wanted = layout.columns().fields();
    if (!wanted.entrySet().containsAll(fields.entrySet())
        || defaults.keySet().stream()
            .anyMatch(column -> wanted.containsKey(column) && !fields.containsKey(column))
        || !spec().fields().equals(layout.spec().fields())) {
      return false;
    }
    for (NestedField field : schema().columns()) {
      NestedField now = layout.schema().findField(field.fieldId());
      boolean same =
          now != null
              && now.type().equals(TypePromotion.promote(field.type(), now.type()))
              && (fields.containsValue(field.fieldId())
                  || (!wanted.containsValue(field.fieldId()) && now.name().equals(field.name())));
      if (!same) {
        return false;
      }
    }
    return true;
  }
}
