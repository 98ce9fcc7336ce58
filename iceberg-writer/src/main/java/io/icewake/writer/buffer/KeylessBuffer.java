package io.icewake.writer.buffer;

import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;

import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.files.PackedRow;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps, for each distinct row of a table with no key, how many more or fewer there are of it. */
final class KeylessBuffer extends ChangeBuffer {
  KeylessBuffer(OpenCommit commit) {
    super(commit);
  }

  @Override
  public void apply(RowChange change, long sourceTimeMicros) {
    if (change instanceof RowChange.Insert insert) {
      count(insert.row(), false, 1);
    } else if (change instanceof RowChange.Update update) {
      count(UnchangedValues.whole(update.before()), false, -1);
      count(UnchangedValues.fillFromBefore(update), false, 1);
    } else {
      @Nullable Object[] before = ((RowChange.Delete) change).before();
      count(before, false, -1);
      if (mode == TableMode.SOFT_DELETE) {
        count(before, true, 1);
      }
    }
  }

  private void count(@Nullable Object[] values, boolean deleted, int difference) {
    PackedRow row = pack(UnchangedValues.whole(values), deleted);
    keys.read(row);
    BufferEntry entry = entryOf(keys.high(), keys.low());
    if (!entry.hasRow()) {
      hold(entry, row, null);
    }
    if (difference < 0 && entry.count > 0) {
      commit.counters().deletesAvoided++;
    }
    entry.count = Math.addExact(entry.count, difference);
  }

  @Override
  public void flush(boolean keepHot) {
    List<BufferEntry> all = drain();
    boolean allFound =
        commit.deleter().removeRows(all.stream().filter(entry -> entry.count < 0).toList());
    // Another engine may have deleted the row from a soft-delete table.
    if (!allFound && mode == TableMode.MIRROR) {
      throw new TableStateException(
          RESYNC_REQUIRED,
          "The source has changed a row that the table does not have.",
          "Run resync.");
    }
    commit.appender().write(all);
  }
}
