package io.icewake.writer.lookup;

import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** Rows that are to take the place of stored ones. Each has a {@link Place} of its own. */
public interface IncomingRows {
  /**
   * Gives rows that begin with the source's columns, and that the action must not change.
   *
   * @param only null for all of them
   */
  void read(@Nullable Places only, ObjLongConsumer<@Nullable Object[]> action);

  /** Numbers rows that come in the same order each time. */
  static IncomingRows of(Iterable<@Nullable Object[]> rows) {
    return (only, action) -> {
      long place = 0;
      for (@Nullable Object[] row : rows) {
        if (only == null || only.contains(place)) {
          action.accept(row, place);
        }
        place++;
      }
    };
  }
}
