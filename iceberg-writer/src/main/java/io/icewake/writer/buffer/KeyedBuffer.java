package io.icewake.writer.buffer;

import io.icewake.index.TableIndex;
import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.Unchanged;
import io.icewake.writer.lookup.KeySlots;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the last state of each changed key. The index is asked only at a flush, in key order, so
 * that a key which changes again and again costs one delete and one row.
 */
final class KeyedBuffer implements ChangeBuffer {
  /** Hot keys may keep one part in this many of the buffer, so that a spill frees most of it. */
  private static final int HOT_SHARE = 4;

  private final OpenCommit commit;
  private final RowKeys keys;
  private final TableIndex index;
  private final int width;
  private final boolean soft;
  private final KeySorter order;
  private final DuplicateKeyCheck newKeys;
  private KeySlots slots = new KeySlots();
  private List<BufferEntry> entries = new ArrayList<>();
  private long bytes;

  KeyedBuffer(OpenCommit commit) {
    this.commit = commit;
    this.keys = commit.keys();
    this.index = commit.index().open(keys);
    this.width = commit.layout().width();
    this.soft = commit.layout().mode() == TableMode.SOFT_DELETE;
    this.order = new KeySorter(keys);
    this.newKeys = new DuplicateKeyCheck(commit);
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
  public void requireAbsent(@Nullable Object[] row, String message) {
    commit.readKey(row);
    int slot = slots.find(keys.high(), keys.low());
    if (slot < 0) {
      bytes += newKeys.add(row, message);
    } else if (soft
        ? Boolean.FALSE.equals(entries.get(slot).row()[width])
        : entries.get(slot).count > 0) {
      throw new DuplicateKeyException(message);
    }
  }

  private void update(@Nullable Object @Nullable [] before, @Nullable Object[] row) {
    boolean keyChanged = before != null && commit.changesKey(before, row);
    @Nullable Object[] old = before == null ? row : before;
    @Nullable Object[] source = UnchangedValues.anyIn(row) ? inherit(row, old) : null;
    if (keyChanged) {
      delete(old);
    }
    put(row, source, false);
  }

  private void delete(@Nullable Object[] before) {
    if (soft) {
      @Nullable Object[] last = keys.withKeyOnly(before, Unchanged.VALUE);
      put(last, inherit(last, before), true);
    } else {
      put(keys.withKeyOnly(before, null), null, true);
    }
  }

  /**
   * Fills a row from what is buffered under the old key.
   *
   * @return the key under which the files have whatever is still unchanged, or null if nothing is
   */
  private @Nullable Object @Nullable [] inherit(@Nullable Object[] row, @Nullable Object[] old) {
    commit.readKey(old);
    int slot = slots.find(keys.high(), keys.low());
    if (slot < 0) {
      return keys.withKeyOnly(old, null);
    }
    BufferEntry buffered = entries.get(slot);
    if (buffered.count == 0) {
      throw UnchangedValues.missingRow();
    }
    UnchangedValues.fill(row, buffered.row(), width);
    return UnchangedValues.anyIn(row) ? buffered.source : null;
  }

  private void put(@Nullable Object[] row, @Nullable Object @Nullable [] source, boolean deleted) {
    commit.readKey(row);
    long high = keys.high();
    long low = keys.low();
    boolean wantsLabel = index.countChange(high, low);
    if (deleted) {
      index.forgetChanges(high, low);
    } else if (wantsLabel) {
      index.label(high, low, keys.label(row));
    }
    int slot = slots.add(high, low);
    if (slot == entries.size()) {
      entries.add(new BufferEntry(high, low));
    } else {
      commit.counters().deletesAvoided++;
    }
    BufferEntry entry = entries.get(slot);
    entry.count = deleted && !soft ? 0 : 1;
    bytes += entry.hold(soft ? ModeColumns.marked(row, width, deleted) : row, source);
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  public void flush(boolean keepHot) {
    newKeys.requireAbsent();
    List<BufferEntry> all = entries;
    long hotBytes = keepHot ? bytes / HOT_SHARE : 0;
    slots = new KeySlots();
    entries = new ArrayList<>();
    bytes = 0;
    all.removeIf(entry -> bytes + entry.bytes <= hotBytes && keep(entry));
    if (all.isEmpty()) {
      return;
    }
    order.sort(all);
    // Old values are found before any delete, since a key change deletes the row that has them.
    UnchangedValueResolver resolver = new UnchangedValueResolver(commit);
    resolver.locate(all);
    commit.deleter().removeKeys(all);
    resolver.fillAndWrite(all, order::sort);
  }

  private boolean keep(BufferEntry entry) {
    if (!index.isHot(entry.high, entry.low)) {
      return false;
    }
    // Values under another key will not be there after this flush.
    if (entry.source != null && commit.changesKey(entry.source, entry.row())) {
      return false;
    }
    slots.add(entry.high, entry.low);
    entries.add(entry);
    bytes += entry.bytes;
    return true;
  }
}
