package io.icewake.writer.buffer;

import io.icewake.index.KeyKind;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.lookup.IncomingRows;
import io.icewake.writer.lookup.Places;
import io.icewake.writer.lookup.RowDifferences;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/**
 * Writes {@link RowDifferences} to the open commit, as a flush of the same changes would. The
 * places of the old rows are known, so nothing is looked up. The buffer must be empty.
 */
public final class DifferenceWriter {
  private static final long BATCH_BYTES = 16 << 20;

  private final OpenCommit commit;
  private final TableLayout layout;
  private final RowKeys keys;
  private final int width;
  private final LongSupplier sequence;
  private final long micros;
  private List<BufferEntry> batch = new ArrayList<>();
  private long bytes;

  /**
   * Writes under the commit's layout.
   *
   * @param sequence gives a history's next {@code _sequence}
   */
  public DifferenceWriter(OpenCommit commit, LongSupplier sequence, Instant time) {
    this.commit = commit;
    this.layout = commit.layout();
    this.keys = commit.keys();
    this.width = layout.width();
    this.sequence = sequence;
    this.micros = DateTimeUtil.microsFromInstant(time);
  }

  /** Appends a history's {@code gap} or {@code truncate} row. */
  public void mark(String operation) {
    appendEvent(new Object[width], operation);
    flush();
  }

  public void write(RowDifferences differences, IncomingRows rows) {
    if (layout.mode() == TableMode.HISTORY) {
      read(differences.removed(), keys.positions(), (row, place) -> appendEvent(row, "delete"));
    } else {
      read(differences.replaced(), keys.positions(), this::remove);
      if (layout.mode() == TableMode.MIRROR) {
        read(differences.removed(), keys.positions(), this::remove);
      } else {
        int[] whole = IntStream.range(0, layout.schema().columns().size()).toArray();
        read(differences.removed(), whole, this::markDeleted);
      }
    }
    if (!differences.written().isEmpty()) {
      rows.read(
          differences.written(),
          (row, place) -> {
            if (layout.mode() == TableMode.HISTORY) {
              appendEvent(row, differences.isUpdate(place) ? "update" : "insert");
            } else {
              append(entryOf(ModeColumns.copied(layout, row, micros, 0)));
            }
          });
    }
    flush();
    commit.spill();
  }

  private void read(Places rows, int[] columns, ObjLongConsumer<@Nullable Object[]> action) {
    rows.read(commit.files(), layout, columns, action);
  }

  private void markDeleted(@Nullable Object[] row, long place) {
    remove(row, place);
    row[width] = true;
    append(entryOf(PackedRow.of(row)));
  }

  private void remove(@Nullable Object[] row, long place) {
    BufferEntry entry = entryOf(PackedRow.of(row));
    commit.deleter().removeAt(entry, place);
    held(entry);
  }

  private BufferEntry entryOf(PackedRow row) {
    commit.readKey(row);
    BufferEntry entry = new BufferEntry(keys.high(), keys.low());
    entry.setRow(row);
    return entry;
  }

  private void appendEvent(@Nullable Object[] row, String operation) {
    BufferEntry entry = new BufferEntry(0, sequence.getAsLong());
    entry.setRow(ModeColumns.event(row, width, operation, micros, entry.low));
    append(entry);
  }

  private void append(BufferEntry entry) {
    entry.count = 1;
    batch.add(entry);
    held(entry);
  }

  private void held(BufferEntry entry) {
    bytes += entry.bytes();
    if (bytes > BATCH_BYTES) {
      flush();
    }
  }

  private void flush() {
    if (layout.mode() != TableMode.HISTORY && keys.kind() != KeyKind.MULTISET && !batch.isEmpty()) {
      new KeySorter(keys).sort(batch);
    }
    commit.appender().write(batch);
    commit.deleter().removedKeys().writeUnlessTiny();
    batch = new ArrayList<>();
    bytes = 0;
  }
}
