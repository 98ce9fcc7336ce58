package io.icewake.writer.buffer;

import static io.icewake.writer.WriterErrorCode.INCOMPLETE_ROW;
import static io.icewake.writer.WriterErrorCode.NULL_IN_KEY;
import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;

import io.icewake.writer.RowChange;
import io.icewake.writer.TableStateException;
import io.icewake.writer.Unchanged;
import org.jspecify.annotations.Nullable;

/** Checks a change for values that the source did not send. */
final class UnchangedValues {
  private UnchangedValues() {}

  static boolean anyIn(@Nullable Object[] row) {
    for (Object value : row) {
      if (value instanceof Unchanged) {
        return true;
      }
    }
    return false;
  }

  /** Completes the new row of a table with no key, where the old row is the only source. */
  static @Nullable Object[] fillFromBefore(RowChange.Update update) {
    @Nullable Object[] before = update.before();
    for (int position = 0; before != null && position < before.length; position++) {
      if (update.row()[position] instanceof Unchanged) {
        update.row()[position] = before[position];
      }
    }
    return whole(update.row());
  }

  static @Nullable Object[] whole(@Nullable Object @Nullable [] row) {
    if (row == null || anyIn(row)) {
      throw new TableStateException(
          INCOMPLETE_ROW,
          "A change lacks part of its row.",
          "Give the source table a key, or have its log carry whole old rows.");
    }
    return row;
  }

  static TableStateException missingRow() {
    return new TableStateException(
        RESYNC_REQUIRED,
        "An update leaves a large value unchanged, but the table lacks the last row of its key, or may have lost it.",
        "Run resync.");
  }

  static TableStateException missingKey() {
    return new TableStateException(
        NULL_IN_KEY,
        "A change has a null in its key, or lacks part of it.",
        "Choose a key that is never null and that the log carries.");
  }
}
