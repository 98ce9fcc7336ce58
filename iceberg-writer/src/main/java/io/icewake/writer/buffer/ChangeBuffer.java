package io.icewake.writer.buffer;

import io.icewake.index.KeyKind;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.lookup.KeySlots;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Holds the changes that have not reached a file yet. Each row is packed once, as it arrives. */
public abstract sealed class ChangeBuffer permits KeyedBuffer, KeylessBuffer, HistoryBuffer {
  /**
   * Where a row's unchanged values are.
   *
   * @param buffered the last row of its old key, if the buffer has one
   * @param source a row with the key under which the files have the rest
   */
  record OldValues(@Nullable PackedRow buffered, @Nullable PackedRow source) {}

  private static final long CHEAP_FLUSH_BYTES = 1 << 20;

  final OpenCommit commit;
  final RowKeys keys;
  final int width;
  final TableMode mode;
  final DuplicateKeyCheck newKeys;
  long bytes;

  /** How many rows have come that need values from the files. */
  private int incomplete;

  private RowBlocks blocks = new RowBlocks();
  private KeySlots slots = new KeySlots();

  /** The last entry of each key, by its slot. */
  private List<BufferEntry> latest = new ArrayList<>();

  ChangeBuffer(OpenCommit commit) {
    this.commit = commit;
    this.keys = commit.keys();
    this.width = commit.layout().width();
    this.mode = commit.layout().mode();
    this.newKeys = new DuplicateKeyCheck(commit);
  }

  /**
   * The buffer that suits the commit's layout.
   *
   * @param sequence gives a history's next {@code _sequence}
   */
  public static ChangeBuffer of(OpenCommit commit, LongSupplier sequence) {
    if (commit.layout().mode() == TableMode.HISTORY) {
      return new HistoryBuffer(commit, sequence);
    }
    return commit.keys().kind() == KeyKind.MULTISET
        ? new KeylessBuffer(commit)
        : new KeyedBuffer(commit);
  }

  /** Takes a change. Only a history takes a truncate, which in other modes replaces the files. */
  public abstract void apply(RowChange change, long sourceTimeMicros);

  /** See {@link io.icewake.writer.TableWriter#requireAbsent}. Rows with no key may repeat. */
  public void requireAbsent(@Nullable Object[] row, String description, String fix) {}

  /** Moves the changes to the open commit, perhaps apart from those of the hottest keys. */
  public abstract void flush(boolean keepHot);

  /** Zero only if the buffer is empty. */
  public long bytes() {
    return bytes;
  }

  /** Whether a flush would read or write more than about a megabyte. */
  public boolean isCostlyToFlush(long storedRows, long storedBytes) {
    long values = incomplete * (storedBytes / Math.max(1, storedRows));
    boolean rebuilds =
        (mode != TableMode.HISTORY || incomplete > 0) && commit.index().ifLoaded() == null;
    return bytes + values + (rebuilds ? storedRows * Long.BYTES : 0) > CHEAP_FLUSH_BYTES;
  }

  /** Packs the stored row of a mirror or a soft-delete table. */
  PackedRow pack(@Nullable Object[] row, boolean deleted) {
    return mode == TableMode.MIRROR ? PackedRow.of(row) : ModeColumns.marked(row, width, deleted);
  }

  PackedRow packKey(@Nullable Object[] row) {
    return PackedRow.of(keys.withKeyOnly(row, null));
  }

  /** The last entry of a row's key. */
  @Nullable BufferEntry find(PackedRow row) {
    commit.readKey(row);
    int slot = slots.find(keys.high(), keys.low());
    return slot < 0 ? null : latest.get(slot);
  }

  /** The entry of a key, which is new and empty if the key has none. */
  BufferEntry entryOf(long high, long low) {
    int slot = slots.add(high, low);
    if (slot == latest.size()) {
      latest.add(new BufferEntry(high, low));
      bytes += latest.get(slot).bytes();
    }
    return latest.get(slot);
  }

  /** Makes an entry the last of a key. */
  void setLatest(long high, long low, BufferEntry entry) {
    int slot = slots.add(high, low);
    if (slot == latest.size()) {
      latest.add(entry);
    } else {
      latest.set(slot, entry);
    }
  }

  /** Where the values are that an update of this row leaves unchanged. */
  OldValues oldValues(@Nullable Object[] old) {
    PackedRow key = packKey(old);
    BufferEntry last = find(key);
    if (last != null && isRemoved(last)) {
      throw UnchangedValues.missingRow();
    }
    return last == null ? new OldValues(null, key) : new OldValues(last.row(), last.source);
  }

  /** Whether an entry leaves its key with no values. */
  boolean isRemoved(BufferEntry entry) {
    return entry.count == 0;
  }

  /** Gives an entry a row, with those of its unchanged values that the buffer has. */
  void hold(BufferEntry entry, PackedRow row, @Nullable OldValues old) {
    bytes -= entry.bytes();
    PackedRow filled = old == null || old.buffered == null ? row : row.filledFrom(old.buffered);
    bytes += entry.storeRow(filled, blocks);
    entry.source =
        old != null && (old.buffered == null || filled.hasUnchanged()) ? old.source : null;
    incomplete += entry.source == null ? 0 : 1;
    bytes += entry.bytes();
  }

  /** Empties the buffer, and returns the last entry of each key. */
  List<BufferEntry> drain() {
    newKeys.requireAbsent();
    List<BufferEntry> all = latest;
    blocks = new RowBlocks();
    slots = new KeySlots();
    latest = new ArrayList<>();
    bytes = 0;
    incomplete = 0;
    return all;
  }
}
