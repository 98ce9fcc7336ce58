package io.icewake.writer.buffer;

import io.icewake.index.KeyKind;
import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.RowChange;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.schema.ModeColumns;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Keeps one row for each change, in order. An entry's {@code low} is its sequence number. */
final class HistoryBuffer extends ChangeBuffer {
  private final LongSupplier sequence;
  private final boolean keyed;
  private List<BufferEntry> events = new ArrayList<>();

  /** The sequence number of the last buffered truncate, or 0. */
  private long truncate;

  HistoryBuffer(OpenCommit commit, LongSupplier sequence) {
    super(commit);
    this.sequence = sequence;
    this.keyed = keys.kind() != KeyKind.MULTISET;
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
      truncate = events.get(events.size() - 1).low;
    }
  }

  @Override
  public void requireAbsent(@Nullable Object[] row, String description, String fix) {
    if (!keyed) {
      return;
    }
    PackedRow key = packKey(row);
    BufferEntry last = find(key);
    if (last == null) {
      bytes += truncate == 0 ? newKeys.add(key, description, fix) : 0;
    } else if (last.low > truncate && !isRemoved(last)) {
      throw new DuplicateKeyException(description, fix);
    }
  }

  @Override
  boolean isRemoved(BufferEntry entry) {
    return "delete".equals(entry.row().get(width));
  }

  private void update(RowChange.Update update, long time) {
    if (!keyed) {
      append("update", UnchangedValues.fillFromBefore(update), null, time);
      return;
    }
    @Nullable Object[] row = update.row();
    @Nullable Object[] before = update.before();
    boolean keyChanged = before != null && keys.changesKey(before, row);
    @Nullable Object[] old = before == null ? row : before;
    OldValues oldValues = UnchangedValues.anyIn(row) ? oldValues(old) : null;
    if (keyChanged) {
      delete(old, time);
    }
    append(keyChanged ? "insert" : "update", row, oldValues, time);
  }

  /** What the source has not sent of a deleted row becomes null. */
  private void delete(@Nullable Object[] before, long time) {
    OldValues nulls = UnchangedValues.anyIn(before) ? new OldValues(PackedRow.EMPTY, null) : null;
    append("delete", before, nulls, time);
  }

  private void append(
      String operation, @Nullable Object[] row, @Nullable OldValues old, long time) {
    BufferEntry entry = new BufferEntry(0, sequence.getAsLong());
    entry.count = 1;
    events.add(entry);
    bytes += entry.bytes();
    hold(entry, ModeColumns.event(row, width, operation, time, entry.low), old);
    if (keyed && keys.read(entry.row())) {
      setLatest(keys.high(), keys.low(), entry);
    }
  }

  @Override
  public void flush(boolean keepHot) {
    drain();
    truncate = 0;
    List<BufferEntry> all = events;
    events = new ArrayList<>();
    new UnchangedValueResolver(commit, all)
        .fillAndWrite(ready -> ready.sort(Comparator.comparingLong(entry -> entry.low)));
  }
}
