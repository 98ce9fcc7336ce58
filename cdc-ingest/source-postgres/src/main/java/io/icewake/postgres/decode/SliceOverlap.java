package io.icewake.postgres.decode;

import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import java.util.Collections;
import java.util.List;
import org.apache.iceberg.types.Comparators;

/** Proves that the bounds of two partitions have no row in common, where that is simple. */
final class SliceOverlap {
  private SliceOverlap() {}

  static boolean areDisjoint(Slice one, Slice other, TableShape shape) {
    return excludes(one, other, shape, true);
  }

  private static boolean excludes(Slice one, Slice other, TableShape shape, boolean mayTurn) {
    if (one instanceof Slice.AllOf all) {
      return all.slices().stream().anyMatch(part -> areDisjoint(part, other, shape));
    }
    if (one instanceof Slice.AnyOf any) {
      return any.slices().stream().allMatch(part -> areDisjoint(part, other, shape));
    }
    if (one instanceof Slice.Values first && other instanceof Slice.Values second) {
      return first.columns().equals(second.columns())
          && Collections.disjoint(first.tuples(), second.tuples());
    }
    if (one instanceof Slice.Range first && other instanceof Slice.Range second) {
      return first.columns().equals(second.columns())
          && (precedes(first, second, shape) || precedes(second, first, shape));
    }
    return mayTurn && excludes(other, one, shape, false);
  }

  private static boolean precedes(Slice.Range one, Slice.Range other, TableShape shape) {
    List<Integer> ids = shape.columns().stream().map(Column::id).toList();
    for (int i = 0; i < one.until().size(); i++) {
      if (i == other.from().size()) {
        return false;
      }
      Column column = shape.columns().get(ids.indexOf(one.columns().get(i)));
      int sign =
          Comparators.<Object>forType(column.type().asPrimitiveType())
              .compare(one.until().get(i), other.from().get(i));
      if (sign != 0) {
        return sign < 0;
      }
    }
    return !one.until().isEmpty();
  }
}
