package io.icewake.writer.schema;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.JsonUtil;

/** Turns the terms of {@code partition-by} into a spec. */
public final class PartitionSpecs {
  /** Iceberg numbers partition fields from 1000. */
  static final int NO_FIELD_YET = 999;

  private final TableLayout layout;
  private final List<PartitionField> known = new ArrayList<>();
  private final Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
  private final Set<String> used = new HashSet<>();
  private final ObjectNode json = JsonUtil.mapper().createObjectNode().put("spec-id", 0);
  private final ArrayNode fields = json.putArray("fields");
  private int lastFieldId;

  private PartitionSpecs(TableLayout layout) {
    this.layout = layout;
    this.lastFieldId = layout.lastPartitionFieldId();
    layout.specs().forEach(spec -> known.addAll(spec.fields()));
    layout.schema().columns().forEach(column -> names.add(column.name()));
    known.forEach(field -> names.add(field.name()));
  }

  /**
   * The layout partitioned by these terms. A term that was in use keeps its column through a
   * rename, and lapses when the column is dropped.
   */
  public static TableLayout apply(TableLayout layout, List<String> terms) {
    PartitionSpecs partitioning = new PartitionSpecs(layout);
    List<ColumnMap.Term> resolved = terms.stream().map(partitioning::add).toList();
    PartitionSpec spec = PartitionSpecParser.fromJson(layout.schema(), partitioning.json);
    List<PartitionSpec> specs = new ArrayList<>(layout.specs());
    if (specs.stream().noneMatch(spec::compatibleWith)) {
      specs.add(spec);
    }
    return new TableLayout(
        layout.schema(),
        layout.columns().withTerms(resolved),
        spec,
        specs,
        layout.lastFieldId(),
        partitioning.lastFieldId);
  }

  private ColumnMap.Term add(String text) {
    PartitionTransformTerm term = PartitionTransformTerm.parse(text);
    Optional<ColumnMap.Term> earlier =
        layout.columns().terms().stream().filter(each -> each.text().equals(text)).findFirst();
    NestedField column =
        earlier
            .filter(each -> !layout.columns().retired().containsKey(each.field()))
            .map(each -> layout.schema().findField(each.field()))
            .orElseGet(() -> term.findIn(layout));
    if (column == null) {
      return earlier.orElseThrow(
          () ->
              PartitionTransformTerm.refusal(
                  text,
                  "Name one of the table's columns: "
                      + layout.schema().columns().stream().map(NestedField::name).toList()));
    }
    if (!column.type().isPrimitiveType()
        || !Transforms.fromString(term.transform()).canTransform(column.type())) {
      throw PartitionTransformTerm.refusal(
          text, "Choose a transform that suits the type " + column.type() + ", or another column.");
    }
    if (used.add(column.fieldId() + term.transform())) {
      addField(column, term.transform());
    }
    return new ColumnMap.Term(text, column.fieldId());
  }

  private void addField(NestedField column, String transform) {
    Optional<PartitionField> same =
        known.stream()
            .filter(field -> field.sourceId() == column.fieldId())
            .filter(field -> field.transform().toString().equals(transform))
            .findFirst();
    int fieldId = same.map(PartitionField::fieldId).orElseGet(() -> ++lastFieldId);
    fields
        .addObject()
        .put("name", same.map(PartitionField::name).orElseGet(() -> newName(column, transform)))
        .put("transform", transform)
        .put("source-id", column.fieldId())
        .put("field-id", fieldId);
  }

  /**
   * Iceberg would name an identity field after its column. No other column could then ever take
   * that name, since specs are kept for good.
   */
  private String newName(NestedField column, String transform) {
    String wanted =
        ("by_" + column.name() + (transform.equals("identity") ? "" : "_" + transform))
            .replace("]", "")
            .replaceAll("\\W", "_");
    String name = wanted;
    for (int number = 2; !names.add(name); number++) {
      name = wanted + "_" + number;
    }
    return name;
  }
}
