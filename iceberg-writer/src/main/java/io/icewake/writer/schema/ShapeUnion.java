package io.icewake.writer.schema;

import static io.icewake.writer.WriterErrorCode.INCOMPATIBLE_TABLE_CHANGE;

import io.icewake.writer.Column;
import io.icewake.writer.ColumnRevision;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Types.NestedField;

/** The shape that holds the rows of shards which are at different points of a table's history. */
public final class ShapeUnion {
  private ShapeUnion() {}

  /** The shape of the rows that a layout stores. */
  public static TableShape shapeOf(TableLayout layout) {
    Column[] columns = new Column[layout.width()];
    layout
        .columns()
        .fields()
        .forEach(
            (id, fieldId) -> {
              NestedField field = layout.schema().findField(fieldId);
              columns[layout.position(fieldId)] =
                  new Column(id, layout.columns().sourceName(field), field.type());
            });
    return new TableShape(
        List.of(columns), layout.columns().key().stream().map(layout::position).toList());
  }

  /** The stored columns, each in the wider of its two types, and then the new ones. */
  public static TableShape of(TableShape stored, TableShape wanted) {
    if (!keyNames(stored).equals(keyNames(wanted))) {
      throw new TableStateException(
          INCOMPATIBLE_TABLE_CHANGE,
          "The key has changed from %s to %s.".formatted(keyNames(stored), keyNames(wanted)),
          "");
    }
    List<Column> columns = new ArrayList<>(stored.columns());
    Map<String, Integer> positions = new HashMap<>();
    for (int position = 0; position < columns.size(); position++) {
      positions.put(columns.get(position).name(), position);
    }
    for (Column column : wanted.columns()) {
      Integer position = positions.get(column.name());
      if (position == null) {
        int highest = columns.stream().mapToInt(each -> Math.abs(each.id())).max().orElse(0);
        int id = Math.incrementExact(highest) * (column.id() < 0 ? -1 : 1);
        columns.add(new Column(id, column.name(), column.type()));
      } else {
        columns.set(position, wider(columns.get(position), column));
      }
    }
    return new TableShape(columns, stored.key());
  }

  /** The stored columns after a revision. No new one takes the id of one that it drops. */
  public static TableShape revised(TableShape stored, ColumnRevision revision) {
    Set<Integer> dropped = new HashSet<>();
    List<Column> renamed = new ArrayList<>();
    for (Column column : stored.columns()) {
      String name = revision.renames().getOrDefault(column.name(), column.name());
      if (revision.drops().contains(column.name()) && !stored.key().contains(renamed.size())) {
        dropped.add(column.id());
        // No source has an empty name, so its own is free for another column.
        name = "";
      }
      renamed.add(new Column(column.id(), name, column.type()));
    }
    List<Column> all = of(new TableShape(renamed, stored.key()), revision.wanted()).columns();
    List<Column> kept = all.stream().filter(column -> !dropped.contains(column.id())).toList();
    return new TableShape(kept, stored.key().stream().map(all::get).map(kept::indexOf).toList());
  }

  /** The same columns with ids from one, to which later columns can add. */
  public static TableShape numbered(TableShape shape) {
    List<Column> columns = new ArrayList<>();
    for (Column column : shape.columns()) {
      int id = (columns.size() + 1) * (column.id() < 0 ? -1 : 1);
      columns.add(new Column(id, column.name(), column.type()));
    }
    return new TableShape(columns, shape.key());
  }

  private static Column wider(Column stored, Column wanted) {
    // The sign tells a column from its hashed form.
    if ((stored.id() < 0) != (wanted.id() < 0)) {
      throw new TableStateException(
          INCOMPATIBLE_TABLE_CHANGE,
          "The column \"%s\" is hashed in some rows and not in others.".formatted(stored.name()),
          "");
    }
    if (TypePromotion.promote(wanted.type(), stored.type()) != null) {
      return stored;
    }
    if (TypePromotion.promote(stored.type(), wanted.type()) == null) {
      throw new TableStateException(
          INCOMPATIBLE_TABLE_CHANGE,
          "The column \"%s\" has changed from %s to %s, which Iceberg cannot follow."
              .formatted(stored.name(), stored.type(), wanted.type()),
          "");
    }
    return new Column(stored.id(), stored.name(), wanted.type());
  }

  private static Set<String> keyNames(TableShape shape) {
    return shape.key().stream()
        .map(index -> shape.columns().get(index).name())
        .collect(Collectors.toSet());
  }
}
