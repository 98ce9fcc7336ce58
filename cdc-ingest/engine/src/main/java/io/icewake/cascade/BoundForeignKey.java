package io.icewake.cascade;

import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder.ParentChange;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** One of a table's own foreign keys, bound to the columns of its stored rows. */
final class BoundForeignKey {
  private final ChildTable table;
  private final ForeignKey key;
  private final int[] sourcePositions;
  private final int[] positions;
  private final boolean searchable;
  private final boolean assignable;

  BoundForeignKey(ChildTable table, ForeignKey key) {
    this.table = table;
    this.key = key;
    CascadeTarget target = table.target();
    List<Column> source = target.table().shape().columns();
    List<Integer> stored = target.mapper().shape().columns().stream().map(Column::id).toList();
    int width = key.columns().size();
    sourcePositions = new int[width];
    positions = new int[width];
    boolean found = table.decoder().isComparable(key);
    for (int i = 0; i < width && found; i++) {
      String name = key.columns().get(i);
      sourcePositions[i] =
          IntStream.range(0, source.size())
              .filter(at -> source.get(at).name().equalsIgnoreCase(name))
              .findFirst()
              .orElse(-1);
      int id = sourcePositions[i] < 0 ? 0 : source.get(sourcePositions[i]).id();
      // Hashes, which have the negative id, are equal only for values that are the same.
      boolean mayBeHashed = key.collations().get(i).isEmpty();
      positions[i] = stored.indexOf(stored.contains(id) || !mayBeHashed ? id : -id);
      found = positions[i] >= 0;
    }
    searchable = found;
    assignable = table.decoder().isAssignable(key);
  }

  ChildTable table() {
    return table;
  }

  ForeignKey key() {
    return key;
  }

  /** Whether the rows that refer to a parent can be told from the others. */
  boolean isSearchable() {
    return searchable;
  }

  /** Whether it is known what an update makes of those rows. */
  boolean isAssignable() {
    return assignable;
  }

  List<Integer> positions() {
    return Arrays.stream(positions).boxed().toList();
  }

  /** The index of a column that is compared as it is, so that bounds apply to it; or -1. */
  int boundedColumn() {
    return key.collations().lastIndexOf("");
  }

  /**
   * What a change of a parent's stored row means for this key.
   *
   * @param columns those of that row
   * @return null if the key does not act; a change with no values if the stored row cannot tell
   *     them
   */
  @Nullable ParentChange changeOf(StoredColumns columns, List<?> before, @Nullable List<?> after) {
    int[] referenced = columns.positions(key.parentColumns());
    if (referenced == null) {
      return new ParentChange(key, after == null, null, null);
    }
    if (key.action(after == null) == ForeignKey.Action.NO_ACTION) {
      return null;
    }
    @Nullable Object[] old = pick(referenced, before);
    @Nullable Object[] next = after == null ? null : pick(referenced, after);
    if (Arrays.equals(old, next)) {
      return null;
    }
    if (!Arrays.asList(old).contains(null)) {
      return new ParentChange(key, after == null, old, next);
    }
    return IntStream.range(0, old.length).allMatch(at -> old[at] != null || holdsDates(at))
        ? new ParentChange(key, after == null, null, null)
        : null;
  }

  /** A zero date is stored as null, and unlike a null it can be referred to. */
  private boolean holdsDates(int column) {
    if (!searchable) {
      return true;
    }
    Type.TypeID type =
        table.target().table().shape().columns().get(sourcePositions[column]).type().typeId();
    return type == Type.TypeID.DATE || type == Type.TypeID.TIMESTAMP;
  }

  /** A stored row that refers to these values of the parent, and has nothing else. */
  @Nullable Object[] referringTo(@Nullable Object[] values) {
    CascadeTarget target = table.target();
    @Nullable Object[] row = new Object[target.table().shape().columns().size()];
    for (int i = 0; i < values.length; i++) {
      row[sourcePositions[i]] = values[i];
    }
    return ((RowChange.Delete) target.mapper().map(new RowChange.Delete(row), 0)).before();
  }

  /**
   * For each stored row, values that are equal exactly for rows that refer to the same parent; null
   * if it refers to none.
   */
  List<@Nullable List<Object>> parentsOf(List<@Nullable Object[]> rows) {
    List<@Nullable List<Object>> parents = new ArrayList<>(rows.size());
    List<List<Object>> referring = new ArrayList<>(rows.size());
    for (@Nullable Object[] row : rows) {
      List<Object> values = values(row);
      parents.add(values);
      if (values != null) {
        referring.add(values);
      }
    }
    for (int i = 0; i < positions.length; i++) {
      int column = i;
      String collation = key.collations().get(column);
      if (!collation.isEmpty() && !referring.isEmpty()) {
        List<String> texts = referring.stream().map(values -> (String) values.get(column)).toList();
        List<Object> weights = table.decoder().weights(collation, texts);
        IntStream.range(0, texts.size())
            .forEach(at -> referring.get(at).set(column, weights.get(at)));
      }
    }
    return parents;
  }

  /**
   * A row after ON UPDATE CASCADE or SET NULL. A column that did not change in the parent keeps the
   * row's own spelling.
   *
   * @param from as {@link #referringTo} gives it
   * @param to likewise; null for SET NULL
   */
  @Nullable Object[] assign(
      @Nullable Object[] row, @Nullable Object[] from, @Nullable Object @Nullable [] to) {
    @Nullable Object[] next = row.clone();
    for (int position : positions) {
      if (to == null || !Objects.equals(from[position], to[position])) {
        next[position] = to == null ? null : to[position];
      }
    }
    return next;
  }

  private @Nullable List<Object> values(@Nullable Object[] row) {
    List<Object> values = new ArrayList<>(positions.length);
    for (int position : positions) {
      Object value = row[position];
      if (value == null) {
        return null;
      }
      values.add(value);
    }
    return values;
  }

  private static @Nullable Object[] pick(int[] positions, List<?> row) {
    @Nullable Object[] values = new Object[positions.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = row.get(positions[i]);
    }
    return values;
  }
}
