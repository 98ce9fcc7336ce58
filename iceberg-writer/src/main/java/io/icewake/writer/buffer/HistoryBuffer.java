package io.icewake.writer.buffer;

import io.icewake.index.KeyKind;
import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.RowChange;
import io.icewake.writer.lookup.KeySlots;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Keeps one row for each change, in order. An entry's {@code low} is its sequence number. */
final class HistoryBuffer implements ChangeBuffer {
  private final OpenCommit commit;
  private final RowKeys keys;
  private final LongSupplier sequence;
  private final int width;
  private final boolean keyed;
  private final DuplicateKeyCheck newKeys;
  private List<BufferEntry> entries = new ArrayList<>();
  private KeySlots slots = new KeySlots();
  private List<BufferEntry> latest = new ArrayList<>();
  private long bytes;

  /** The sequence number of the last buffered truncate, or 0. */
  private long truncate;

  HistoryBuffer(OpenCommit commit, LongSupplier sequence) {
    this.commit = commit;
    this.keys = commit.keys();
    this.sequence = sequence;
    this.width = commit.layout().width();
    this.keyed = keys.kind() != KeyKind.MULTISET;
    this.newKeys = new DuplicateKeyCheck(commit);
  }

  @Override
  public void apply(RowChange change, long time) {
    if (change instanceof RowChange.Insert insert) {
      append("insert", UnchangedValues.whole(insert.row()), null, time);
    } else if (change instanceof RowChange.Update update) {
      update(update, time);
    } else if (change instanceof RowChange.Delete delete) {
      delete(delete.before(), time);
    } else {
      append("truncate", new Object[width], null, time);
      truncate = entries.get(entries.size() - 1).low;
    }
  }

  @Override
  public void requireAbsent(@Nullable Object[] row, String message) {
    if (!keyed) {
      return;
    }
    commit.readKey(row);
    int slot = slots.find(keys.high(), keys.low());
    if (slot < 0) {
      bytes += truncate == 0 ? newKeys.add(row, message) : 0;
    } else if (latest.get(slot).low > truncate && !"delete".equals(latest.get(slot).row()[width])) {
      throw new DuplicateKeyException(message);
    }
  }

  private void update(RowChange.Update update, long time) {
    if (!keyed) {
      append("update", UnchangedValues.fillFromBefore(update), null, time);
      return;
    }
    @Nullable Object[] row = update.row();
    @Nullable Object[] before = update.before();
    boolean keyChanged = before != null && commit.changesKey(before, row);
    @Nullable Object[] old = before == null ? row : before;
    @Nullable Object[] source = UnchangedValues.anyIn(row) ? inherit(row, old) : null;
    if (keyChanged) {
      delete(old, time);
    }
    append(keyChanged ? "insert" : "update", row, source, time);
  }

  private void delete(@Nullable Object[] before, long time) {
    UnchangedValues.fill(before, new Object[width], width);
    append("delete", before, null, time);
  }

  private @Nullable Object @Nullable [] inherit(@Nullable Object[] row, @Nullable Object[] old) {
    commit.readKey(old);
    int slot = slots.find(keys.high(), keys.low());
    if (slot < 0) {
      return keys.withKeyOnly(old, null);
    }
    BufferEntry last = latest.get(slot);
    @Nullable Object[] lastRow = last.row();
    if ("delete".equals(lastRow[width])) {
      throw UnchangedValues.missingRow();
    }
    UnchangedValues.fill(row, lastRow, width);
    return UnchangedValues.anyIn(row) ? last.source : null;
  }

  private void append(
      String operation, @Nullable Object[] row, @Nullable Object @Nullable [] source, long time) {
    long number = sequence.getAsLong();
    BufferEntry entry = new BufferEntry(0, number);
    entry.count = 1;
    entries.add(entry);
    bytes += entry.hold(ModeColumns.event(row, width, operation, time, number), source);
    if (keyed && keys.read(row)) {
      int slot = slots.add(keys.high(), keys.low());
      if (slot == latest.size()) {
        latest.add(entry);
      } else {
        latest.set(slot, entry);
      }
    }
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  public void flush(boolean keepHot) {
    newKeys.requireAbsent();
    truncate = 0;
    List<BufferEntry> all = entries;
    entries = new ArrayList<>();
    slots = new KeySlots();
    latest = new ArrayList<>();
    bytes = 0;
    UnchangedValueResolver resolver = new UnchangedValueResolver(commit);
    resolver.locate(all);
    resolver.fillAndWrite(all, ready -> ready.sort(Comparator.comparingLong(entry -> entry.low)));
  }
}
