package io.icewake.verify;

import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Brings rows from the columns that a table had at some position to those that are compared. A
 * column is known by its id, so renames do not matter, and one that was added since has its initial
 * default.
 */
final class ColumnProjection {
  private final int[] sources;
  private final @Nullable Object[] added;

  ColumnProjection(TableShape from, TableShape to, Map<Integer, Object> initialDefaults) {
    added =
        to.columns().stream()
            .map(column -> column.promote(initialDefaults.get(column.id())))
            .toArray();
    if (!keyIds(from).equals(keyIds(to))) {
      throw NotComparableException.untilCopied("its key changed");
    }
    List<Integer> ids = from.columns().stream().map(Column::id).toList();
    sources = to.columns().stream().mapToInt(column -> ids.indexOf(column.id())).toArray();
  }

  @Nullable Object[] apply(@Nullable Object[] row) {
    @Nullable Object[] projected = new Object[sources.length];
    for (int i = 0; i < sources.length; i++) {
      projected[i] = sources[i] < 0 ? added[i] : row[sources[i]];
    }
    return projected;
  }

  private static List<Integer> keyIds(TableShape shape) {
    return shape.key().stream().map(index -> shape.columns().get(index).id()).toList();
  }
}
