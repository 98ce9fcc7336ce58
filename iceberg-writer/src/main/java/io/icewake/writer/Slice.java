package io.icewake.writer;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Comparators;
import org.jspecify.annotations.Nullable;

/**
 * A predicate on a table's rows that both a source and its mirror can evaluate, such as a range of
 * keys or the bounds of a partition.
 *
 * <p>Columns are named by their {@link Column#id}, and values are as {@link RowChange} describes
 * them. The logic has two values: a null lies in no range, and equals another null. A slice stays
 * valid when a column is renamed or widened.
 */
public sealed interface Slice {
  static Slice all() {
    return new AllOf(List.of());
  }

  static Slice none() {
    return new AnyOf(List.of());
  }

  /** The ids of the columns that it reads. */
  Set<Integer> columnIds();

  /** Tests rows of a shape that has all those columns. */
  Predicate<@Nullable Object[]> bind(TableShape shape);

  default Slice without(Slice other) {
    return other.equals(none()) ? this : new AllOf(List.of(this, new Not(other)));
  }

  /** The union, with no wrapper around a single slice. */
  static Slice anyOf(Collection<? extends Slice> slices) {
    List<Slice> distinct =
        slices.stream()
            .<Slice>map(one -> one)
            .filter(one -> !one.equals(none()))
            .distinct()
            .toList();
    return distinct.contains(all())
        ? all()
        : distinct.size() == 1 ? distinct.get(0) : new AnyOf(distinct);
  }

  /**
   * The rows from one tuple up to, and not with, another. Tuples are ordered column by column, each
   * in Iceberg's order. A bound may be shorter than the columns, and then stands before all the
   * tuples that begin with it.
   *
   * @param from empty for no bound, as is {@code until}
   */
  record Range(List<Integer> columns, List<Object> from, List<Object> until) implements Slice {
    @Override
    public Set<Integer> columnIds() {
      return Set.copyOf(columns);
    }

    @Override
    public Predicate<@Nullable Object[]> bind(TableShape shape) {
      int[] positions = positions(shape, columns);
      List<Comparator<Object>> orders =
          Arrays.stream(positions)
              .mapToObj(
                  at ->
                      Comparators.<Object>forType(shape.columns().get(at).type().asPrimitiveType()))
              .toList();
      List<@Nullable Object> lower = promoted(from, shape, positions);
      List<@Nullable Object> upper = promoted(until, shape, positions);
      return row -> {
        for (int position : positions) {
          if (row[position] == null) {
            return false;
          }
        }
        return compare(row, positions, orders, lower) >= 0
            && (upper.isEmpty() || compare(row, positions, orders, upper) < 0);
      };
    }

    private static int compare(
        @Nullable Object[] row,
        int[] positions,
        List<Comparator<Object>> orders,
        List<@Nullable Object> bound) {
      int sign = 0;
      for (int i = 0; sign == 0 && i < bound.size(); i++) {
        sign = orders.get(i).compare(row[positions[i]], bound.get(i));
      }
      return sign;
    }
  }

  /** The rows that have one of some tuples in these columns. */
  record Values(List<Integer> columns, Set<List<@Nullable Object>> tuples) implements Slice {
    @Override
    public Set<Integer> columnIds() {
      return Set.copyOf(columns);
    }

    @Override
    public Predicate<@Nullable Object[]> bind(TableShape shape) {
      int[] positions = positions(shape, columns);
      Set<List<@Nullable Object>> wanted = new HashSet<>();
      tuples.forEach(tuple -> wanted.add(promoted(tuple, shape, positions)));
      return row -> {
        List<@Nullable Object> tuple = new ArrayList<>(positions.length);
        for (int position : positions) {
          tuple.add(row[position]);
        }
        return wanted.contains(tuple);
      };
    }
  }

  /** The rows in at least one of some slices. */
  record AnyOf(List<Slice> slices) implements Slice {
    @Override
    public Set<Integer> columnIds() {
      return new AllOf(slices).columnIds();
    }

    @Override
    public Predicate<@Nullable Object[]> bind(TableShape shape) {
      return new AllOf(slices.stream().<Slice>map(Not::new).toList()).bind(shape).negate();
    }
  }

  /** The rows in each of some slices. */
  record AllOf(List<Slice> slices) implements Slice {
    @Override
    public Set<Integer> columnIds() {
      return slices.stream()
          .flatMap(slice -> slice.columnIds().stream())
          .collect(Collectors.toSet());
    }

    @Override
    public Predicate<@Nullable Object[]> bind(TableShape shape) {
      List<Predicate<@Nullable Object[]>> tests =
          slices.stream().map(slice -> slice.bind(shape)).toList();
      return row -> {
        for (Predicate<@Nullable Object[]> test : tests) {
          if (!test.test(row)) {
            return false;
          }
        }
        return true;
      };
    }
  }

  /** The rows that another slice lacks. */
  record Not(Slice slice) implements Slice {
    @Override
    public Set<Integer> columnIds() {
      return slice.columnIds();
    }

    @Override
    public Predicate<@Nullable Object[]> bind(TableShape shape) {
      return slice.bind(shape).negate();
    }
  }

  private static int[] positions(TableShape shape, List<Integer> columns) {
    List<Integer> ids = shape.columns().stream().map(Column::id).toList();
    if (!ids.containsAll(columns)) {
      throw new IllegalArgumentException("A slice names a column that the rows lack: " + columns);
    }
    return columns.stream().mapToInt(ids::indexOf).toArray();
  }

  private static List<@Nullable Object> promoted(
      List<? extends @Nullable Object> tuple, TableShape shape, int[] positions) {
    List<@Nullable Object> values = new ArrayList<>(tuple.size());
    for (Object value : tuple) {
      values.add(shape.columns().get(positions[values.size()]).promote(value));
    }
    return values;
  }
}
