package io.icewake.writer.buffer;

import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;

import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.lookup.KeySlots;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps, for each distinct row of a table with no key, how many more or fewer there are of it. */
final class KeylessBuffer implements ChangeBuffer {
  private final OpenCommit commit;
  private final RowKeys keys;
  private final int width;
  private final boolean soft;
  private KeySlots slots = new KeySlots();
  private List<BufferEntry> entries = new ArrayList<>();
  private long bytes;

  KeylessBuffer(OpenCommit commit) {
    this.commit = commit;
    this.keys = commit.keys();
    this.width = commit.layout().width();
    this.soft = commit.layout().mode() == TableMode.SOFT_DELETE;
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
      if (soft) {
        count(before, true, 1);
      }
    }
  }

  private void count(@Nullable Object[] values, boolean deleted, int difference) {
    UnchangedValues.whole(values);
    @Nullable Object[] row = soft ? ModeColumns.marked(values, width, deleted) : values;
    keys.read(row);
    int slot = slots.add(keys.high(), keys.low());
    if (slot == entries.size()) {
      entries.add(new BufferEntry(keys.high(), keys.low()));
      bytes += entries.get(slot).hold(row, null);
    }
    BufferEntry entry = entries.get(slot);
    if (difference < 0 && entry.count > 0) {
      commit.counters().deletesAvoided++;
    }
    entry.count = Math.addExact(entry.count, difference);
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  public void flush(boolean keepHot) {
    List<BufferEntry> all = entries;
    slots = new KeySlots();
    entries = new ArrayList<>();
    bytes = 0;
    boolean allFound =
        commit.deleter().removeRows(all.stream().filter(entry -> entry.count < 0).toList());
    // Another engine may have deleted the row from a soft-delete table.
    if (!allFound && !soft) {
      throw new TableStateException(
          RESYNC_REQUIRED,
          "The source has changed a row that the table does not have.",
          "Run resync.");
    }
    commit.appender().write(all);
  }
}
