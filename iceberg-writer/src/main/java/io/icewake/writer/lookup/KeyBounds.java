package io.icewake.writer.lookup;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.files.ColumnProbe;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Gathers bounds on some keys: each column's values while they are few, and then their range. */
final class KeyBounds {
  private static final int MOST_VALUES = 4096;

  private final List<BoundedColumn> columns = new ArrayList<>();

  KeyBounds(TableLayout layout) {
    for (int field : layout.columns().key()) {
      int position = layout.position(field);
      if (ColumnProbe.hasBounds(layout.field(position).type())) {
        columns.add(new BoundedColumn(position, layout.field(position)));
      }
    }
  }

  /** Takes a stored row that has its whole key. */
  void add(@Nullable Object[] row) {
    for (BoundedColumn column : columns) {
      column.add(requireNonNull(row[column.position]));
    }
  }

  SliceBounds bounds() {
    return new SliceBounds.Intersection(columns.stream().map(BoundedColumn::bounds).toList());
  }

  private static final class BoundedColumn {
    private final int position;
    private final NestedField field;
    private final NavigableSet<Object> values;
    private boolean isRange;

    BoundedColumn(int position, NestedField field) {
      this.position = position;
      this.field = field;
      this.values = new TreeSet<>(Comparators.<Object>forType(field.type().asPrimitiveType()));
    }

    void add(Object value) {
      values.add(value);
      isRange |= values.size() > MOST_VALUES;
      while (isRange && values.size() > 2) {
        values.remove(values.higher(values.first()));
      }
    }

    SliceBounds bounds() {
      return new SliceBounds.Probed(
          isRange
              ? new ColumnProbe(field, values.first(), values.last())
              : new ColumnProbe(field, values));
    }
  }
}
