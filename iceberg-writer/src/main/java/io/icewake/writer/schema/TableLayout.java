package io.icewake.writer.schema;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.Column;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * How a table's rows are stored. A stored row has the source's columns in the source's order, then
 * those that the mode adds, then the retired ones; so a mirror stores rows as it is given them.
 *
 * @param specs every spec that the table has had or is about to have
 */
public record TableLayout(
    Schema schema,
    ColumnMap columns,
    PartitionSpec spec,
    List<PartitionSpec> specs,
    int lastFieldId,
    int lastPartitionFieldId) {

  /** The layout that a table was last committed with. */
  public static TableLayout of(TableMetadata table, ColumnMap columns) {
    // Another engine may have moved columns about, or added some.
    Set<Integer> source = Set.copyOf(columns.fields().values());
    List<NestedField> fields = new ArrayList<>(table.schema().columns());
    fields.sort(Comparator.comparing(field -> !source.contains(field.fieldId())));
    return new TableLayout(
        new Schema(fields, table.schema().identifierFieldIds()),
        columns,
        table.spec(),
        table.specs(),
        Math.max(table.lastColumnId(), columns.lastFieldId()),
        table.lastAssignedPartitionId());
  }

  /** This layout with the column ids of another source table, where the names are the same. */
  public TableLayout matchedByName(TableShape shape) {
    Map<Integer, Integer> ids = new HashMap<>();
    Map<Integer, Integer> fields = new LinkedHashMap<>();
    columns
        .fields()
        .forEach(
            (id, field) -> {
              NestedField stored = schema.findField(field);
              String name = stored == null ? null : columns.sourceName(stored);
              // The sign tells a column from its hashed form.
              int next =
                  shape.columns().stream()
                      .filter(column -> column.name().equals(name) && (column.id() < 0) == (id < 0))
                      .map(Column::id)
                      .findFirst()
                      .orElse(Integer.MIN_VALUE + field);
              ids.put(id, next);
              fields.put(next, field);
            });
    Map<Integer, Integer> retired = new HashMap<>(columns.retired());
    retired.replaceAll((field, id) -> ids.getOrDefault(id, Integer.MIN_VALUE + field));
    ColumnMap matched =
        new ColumnMap(
            mode(),
            fields,
            retired,
            columns.key(),
            columns.terms(),
            lastFieldId,
            columns.fingerprint(),
            columns.sourceNames());
    return new TableLayout(schema, matched, spec, specs, lastFieldId, lastPartitionFieldId);
  }

  public TableMode mode() {
    return columns.mode();
  }

  /** The number of source columns, and so the position of the first that the mode adds. */
  public int width() {
    return columns.fields().size();
  }

  public NestedField field(int position) {
    return schema.columns().get(position);
  }

  /** Where a stored row has this field, or -1. */
  public int position(int fieldId) {
    NestedField field = schema.findField(fieldId);
    return field == null ? -1 : schema.columns().indexOf(field);
  }

  /** The positions of the fields that held a source column before its type changed. */
  public int[] predecessors(int position) {
    int fieldId = field(position).fieldId();
    return columns.retired().entrySet().stream()
        .filter(old -> Objects.equals(columns.fields().get(old.getValue()), fieldId))
        .map(Map.Entry::getKey)
        .sorted(Comparator.reverseOrder())
        .mapToInt(this::position)
        .toArray();
  }

  /** The source's columns and key. */
  public TableShape shape() {
    Map<Integer, Integer> columnOfField = new HashMap<>();
    columns.fields().forEach((column, field) -> columnOfField.put(field, column));
    List<Column> source = new ArrayList<>();
    for (NestedField field : schema.columns().subList(0, width())) {
      int id = requireNonNull(columnOfField.get(field.fieldId()));
      source.add(new Column(id, columns.sourceName(field), field.type()));
    }
    return new TableShape(source, columns.key().stream().map(this::position).toList());
  }

  /** Where a stored row has this source column, or -1. */
  public int positionOfColumn(int columnId) {
    Integer field = columns.fields().get(columnId);
    return field == null ? -1 : position(field);
  }

  /** A new stored row that has the values of a {@link #projection}, and is otherwise null. */
  public @Nullable Object[] spread(@Nullable Object[] values, int[] positions) {
    @Nullable Object[] row = new Object[schema.columns().size()];
    for (int i = 0; i < positions.length; i++) {
      row[positions[i]] = values[i];
    }
    return row;
  }

  /** A schema for reading whole stored rows from any of the table's files. */
  public Schema wholeRow() {
    return new Schema(schema.columns().stream().map(NestedField::asOptional).toList());
  }

  /** A schema for reading these positions from any of the table's files. */
  public Schema projection(int... positions) {
    return new Schema(Arrays.stream(positions).mapToObj(at -> field(at).asOptional()).toList());
  }
}
