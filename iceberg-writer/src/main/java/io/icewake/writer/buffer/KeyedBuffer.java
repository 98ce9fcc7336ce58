package io.icewake.writer.buffer;

import io.icewake.index.TableIndex;
import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.Unchanged;
import io.icewake.writer.files.PackedRow;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the last state of each changed key. The index is asked only at a flush, in key order, so
 * that a key which changes again and again costs one delete and one row.
 */
final class KeyedBuffer extends ChangeBuffer {
  /** Hot keys may keep one part in this many of the buffer, so that a spill frees most of it. */
  private static final int HOT_SHARE = 4;

  private final TableIndex index;

  KeyedBuffer(OpenCommit commit) {
    super(commit);
    this.index = commit.index().open(keys);
  }

  @Override
  public void apply(RowChange change, long sourceTimeMicros) {
    if (change instanceof RowChange.Insert insert) {
      put(UnchangedValues.whole(insert.row()), null, false);
    } else if (change instanceof RowChange.Update update) {
      update(update.before(), update.row());
    } else {
      delete(((RowChange.Delete) change).before());
    }
  }

  @Override
  public void requireAbsent(@Nullable Object[] row, String description, String fix) {
    PackedRow key = packKey(row);
    BufferEntry entry = find(key);
    if (entry == null) {
      bytes += newKeys.add(key, description, fix);
    } else if (mode == TableMode.MIRROR ? entry.count > 0 : entry.row().number(width) == 0) {
      throw new DuplicateKeyException(description, fix);
    }
  }

  private void update(@Nullable Object @Nullable [] before, @Nullable Object[] row) {
    boolean keyChanged = before != null && keys.changesKey(before, row);
    @Nullable Object[] old = before == null ? row : before;
    OldValues oldValues = UnchangedValues.anyIn(row) ? oldValues(old) : null;
    if (keyChanged) {
      delete(old);
    }
    put(row, oldValues, false);
  }

  private void delete(@Nullable Object[] before) {
    if (mode == TableMode.SOFT_DELETE) {
      put(keys.withKeyOnly(before, Unchanged.VALUE), oldValues(before), true);
    } else {
      put(keys.withKeyOnly(before, null), null, true);
    }
  }

  private void put(@Nullable Object[] values, @Nullable OldValues old, boolean deleted) {
    PackedRow row = pack(values, deleted);
    commit.readKey(row);
    long high = keys.high();
    long low = keys.low();
    boolean wantsLabel = index.countChange(high, low);
    if (deleted) {
      index.forgetChanges(high, low);
    } else if (wantsLabel) {
      index.label(high, low, keys.label(row));
    }
    BufferEntry entry = entryOf(high, low);
    if (entry.hasRow()) {
      commit.counters().deletesAvoided++;
    }
    entry.count = deleted && mode == TableMode.MIRROR ? 0 : 1;
    hold(entry, row, old);
  }

  @Override
  public void flush(boolean keepHot) {
    long hotBytes = keepHot ? bytes / HOT_SHARE : 0;
    List<BufferEntry> all = drain();
    if (keepHot) {
      all.removeIf(entry -> bytes + entry.bytes() <= hotBytes && keep(entry));
    }
    if (all.isEmpty()) {
      return;
    }
    KeySorter sorter = new KeySorter(keys);
    sorter.sort(all);
    // Old values are found before any delete, since a key change deletes the row that has them.
    UnchangedValueResolver resolver = new UnchangedValueResolver(commit, all);
    commit.deleter().removeKeys(all);
    resolver.fillAndWrite(sorter::sort);
  }

  private boolean keep(BufferEntry entry) {
    // Values under another key will not be there after this flush.
    if (!index.isHot(entry.high, entry.low)
        || (entry.source != null && !hasKey(entry.source, entry))) {
      return false;
    }
    // Its block would keep the flushed rows on the heap.
    entry.setRow(entry.row());
    setLatest(entry.high, entry.low, entry);
    bytes += entry.bytes();
    return true;
  }

  private boolean hasKey(PackedRow row, BufferEntry entry) {
    return keys.read(row) && keys.high() == entry.high && keys.low() == entry.low;
  }
}
