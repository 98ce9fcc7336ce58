package io.icewake.writer.schema;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;

/** Gives columns any other type, for a table whose rows are all written again. */
public final class FieldReplacement {
  private FieldReplacement() {}

  /**
   * The layout with a new field in the place of each of these, under the same name.
   *
   * @param types by position in a stored row
   */
  public static TableLayout apply(
      TableLayout old, Map<Integer, Type> types, List<String> partitionBy) {
    AtomicInteger lastId = new AtomicInteger(old.lastFieldId());
    List<NestedField> fields = new ArrayList<>(old.schema().columns());
    Map<Integer, Integer> successors = new HashMap<>();
    types.forEach(
        (position, type) -> {
          NestedField field = fields.get(position);
          int id = lastId.incrementAndGet();
          successors.put(field.fieldId(), id);
          Type numbered = TypePromotion.withFreshIds(type, lastId::incrementAndGet);
          fields.set(position, NestedField.from(field).withId(id).ofType(numbered).build());
        });
    UnaryOperator<Integer> follow = id -> successors.getOrDefault(id, id);
    Schema schema =
        new Schema(
            fields,
            old.schema().identifierFieldIds().stream().map(follow).collect(Collectors.toSet()));
    ColumnMap before = old.columns();
    Map<Integer, Integer> fieldOfColumn = new LinkedHashMap<>(before.fields());
    fieldOfColumn.replaceAll((column, field) -> follow.apply(field));
    Map<Integer, String> sourceNames = new HashMap<>(before.sourceNames());
    before.sourceNames().forEach((field, name) -> sourceNames.put(follow.apply(field), name));
    ColumnMap columns =
        new ColumnMap(
            old.mode(),
            fieldOfColumn,
            before.retired(),
            before.key().stream().map(follow).toList(),
            before.terms().stream()
                .map(term -> new ColumnMap.Term(term.text(), follow.apply(term.field())))
                .toList(),
            lastId.get(),
            ColumnMap.fingerprint(schema),
            sourceNames);
    return PartitionSpecs.apply(
        new TableLayout(
            schema, columns, old.spec(), old.specs(), lastId.get(), old.lastPartitionFieldId()),
        partitionBy);
  }
}
