package io.icewake.writer.schema;

import static io.icewake.writer.WriterErrorCode.NO_COLUMNS;

import io.icewake.writer.Column;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import io.icewake.writer.files.ColumnProbe;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Works out the layout that follows another, keeping field ids wherever old values stay valid. */
public final class SchemaEvolution {
  private final TableLayout old;
  private final TableShape shape;
  private final TableMode mode;
  private final ColumnNames names;
  private final boolean keepsOldRows;
  private final Set<Integer> partitionSources = new HashSet<>();
  private final List<NestedField> fields = new ArrayList<>();
  private final Map<Integer, Integer> fieldOfColumn = new LinkedHashMap<>();
  private final Map<Integer, Integer> retired = new TreeMap<>();
  private int lastFieldId;
  private boolean needsCopy;

  private SchemaEvolution(TableLayout old, TableShape shape, TableMode mode, boolean copy) {
    this.old = old;
    this.shape = shape;
    this.mode = mode;
    this.names = new ColumnNames(old, shape.columns(), mode);
    this.lastFieldId = old.lastFieldId();
    this.keepsOldRows =
        old.width() > 0 && mode == old.mode() && (!copy || mode != TableMode.MIRROR);
    this.needsCopy = mode != old.mode();
    old.specs().forEach(spec -> spec.fields().forEach(f -> partitionSources.add(f.sourceId())));
  }

  /** The layout for a new copy, which can reach any shape. */
  public static TableLayout forCopy(
      @Nullable TableLayout old, TableShape shape, TableOptions options) {
    SchemaEvolution evolution =
        new SchemaEvolution(old == null ? none(options.mode()) : old, shape, options.mode(), true);
    return PartitionSpecs.apply(evolution.evolve(), options.partitionBy());
  }

  /** The layout under which the stored rows have this shape, if there is one. */
  public static Optional<TableLayout> inPlace(
      TableLayout old, TableShape shape, TableOptions options) {
    SchemaEvolution evolution = new SchemaEvolution(old, shape, options.mode(), false);
    TableLayout layout = evolution.evolve();
    return evolution.needsCopy
        ? Optional.empty()
        : Optional.of(PartitionSpecs.apply(layout, options.partitionBy()));
  }

  private static TableLayout none(TableMode mode) {
    ColumnMap columns =
        new ColumnMap(mode, Map.of(), Map.of(), List.of(), List.of(), 0, 0, Map.of());
    PartitionSpec spec = PartitionSpec.unpartitioned();
    return new TableLayout(new Schema(), columns, spec, List.of(), 0, PartitionSpecs.NO_FIELD_YET);
  }

  private TableLayout evolve() {
    if (shape.columns().isEmpty()) {
      throw new TableStateException(
          NO_COLUMNS, "The table has no column to write.", "Add one, or exclude it.");
    }
    // Those of former fields stay, since column rules apply to older snapshots too.
    Map<Integer, String> sourceNames = new TreeMap<>(old.columns().sourceNames());
    for (Column column : shape.columns()) {
      NestedField field = addField(names.of(column), column.type(), storedField(column));
      if (field.name().equals(column.name())) {
        sourceNames.remove(field.fieldId());
      } else {
        sourceNames.put(field.fieldId(), column.name());
      }
      fieldOfColumn.put(column.id(), field.fieldId());
    }
    for (Map.Entry<String, Type> added : ModeColumns.of(mode)) {
      NestedField stored = mode == old.mode() ? old.schema().findField(added.getKey()) : null;
      addField(added.getKey(), added.getValue(), stored);
    }
    // After all the columns have theirs, which is how a catalog numbers a new table.
    fields.replaceAll(
        field ->
            field.fieldId() <= old.lastFieldId()
                ? field
                : NestedField.from(field)
                    .ofType(TypePromotion.withFreshIds(field.type(), () -> ++lastFieldId))
                    .build());
    retireOldFields();
    List<Integer> key = shape.key().stream().map(index -> fields.get(index).fieldId()).toList();
    needsCopy |= mode != TableMode.HISTORY && !key.equals(old.columns().key());
    Schema schema = schemaWith(identifiers(key));
    ColumnMap columns =
        new ColumnMap(
            mode,
            fieldOfColumn,
            retired,
            key,
            old.columns().terms(),
            lastFieldId,
            ColumnMap.fingerprint(schema),
            sourceNames);
    return new TableLayout(
        schema, columns, old.spec(), old.specs(), lastFieldId, old.lastPartitionFieldId());
  }

  private @Nullable NestedField storedField(Column column) {
    Integer fieldId = old.columns().fields().get(column.id());
    return fieldId == null ? null : old.schema().findField(fieldId);
  }

  private NestedField addField(String name, Type wanted, @Nullable NestedField stored) {
    Type followed = stored == null ? null : TypePromotion.promote(stored.type(), wanted);
    NestedField field =
        stored == null || followed == null
            ? NestedField.optional(++lastFieldId, name, wanted)
            : NestedField.optional(stored.fieldId(), name, followed, stored.doc());
    fields.add(field);
    return field;
  }

  private void retireOldFields() {
    if (!keepsOldRows) {
      return;
    }
    Map<Integer, Integer> leaving = new TreeMap<>(old.columns().retired());
    old.columns().fields().forEach((column, field) -> leaving.put(field, column));
    leaving.keySet().removeAll(Set.copyOf(fieldOfColumn.values()));
    leaving.forEach(
        (fieldId, column) -> {
          NestedField field = old.schema().findField(fieldId);
          boolean retyped = fieldOfColumn.containsKey(column);
          // Files cannot be read without the column that they are partitioned by.
          boolean partitions = partitionSources.contains(fieldId);
          boolean wasRetired = old.columns().retired().containsKey(fieldId);
          needsCopy |= mode != TableMode.HISTORY && (retyped ? !wasRetired : partitions);
          if (field != null && (retyped || (partitions && mode == TableMode.HISTORY))) {
            retired.put(fieldId, column);
            String name =
                names.takeFree(wasRetired ? field.name() : field.name() + "_old", field.type());
            fields.add(NestedField.optional(fieldId, name, field.type(), field.doc()));
          }
        });
  }

  private Set<Integer> identifiers(List<Integer> key) {
    boolean typesAllow =
        shape.key().stream().allMatch(i -> ColumnProbe.hasBounds(fields.get(i).type()));
    // Rows that were deleted under another key may have nulls in this one.
    boolean oldRowsAllow =
        !keepsOldRows || old.schema().identifierFieldIds().equals(Set.copyOf(key));
    return mode != TableMode.HISTORY && typesAllow && oldRowsAllow ? Set.copyOf(key) : Set.of();
  }

  private Schema schemaWith(Set<Integer> identifiers) {
    fields.replaceAll(field -> identifiers.contains(field.fieldId()) ? field.asRequired() : field);
    return new Schema(fields, identifiers);
  }
}
