package io.icewake.writer.feed;

import io.icewake.writer.feed.Change.Op;
import io.icewake.writer.scratch.ByteSorter;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Turns removed and added rows into changes. Equal rows cancel, one for one, and what is left of a
 * key is an update. With no key, all deletes come before the inserts.
 *
 * <p>An entry of the sort is the key's values, the other values, the key's length, and whether the
 * row was added. So a key's entries are neighbours, and among them those of equal rows.
 */
final class ChangeMatcher implements AutoCloseable {
  private static final int TRAILER_BYTES = Integer.BYTES + 1;

  private final ChangeColumns columns;
  private final Consumer<Change> changes;
  private final int[] order;
  private final Type[] types;
  private final SortableRowCodec codec = new SortableRowCodec();
  private final ByteSorter rows;
  private final ByteSorter lateInserts;
  private byte @Nullable [] current;
  private long surplus;
  private byte @Nullable [] removed;
  private byte @Nullable [] added;

  ChangeMatcher(ChangeColumns columns, long memoryBytes, Consumer<Change> changes) {
    this.columns = columns;
    this.changes = changes;
    this.order = columns.keyFirst();
    this.types = columns.removed.columns().stream().map(NestedField::type).toArray(Type[]::new);
    this.rows = new ByteSorter(memoryBytes / 2);
    this.lateInserts = new ByteSorter(memoryBytes / 2);
  }

  void add(@Nullable Object[] row, boolean isAdded) {
    int keyBytes = 0;
    for (int i = 0; i < order.length; i++) {
      codec.put(types[order[i]], order[i] < row.length ? row[order[i]] : null);
      keyBytes = i < columns.keyWidth() ? codec.size() : keyBytes;
    }
    codec.putInt(keyBytes);
    codec.putFlag(isAdded);
    rows.add(codec.take());
  }

  /** Emits the changes. */
  void finish() {
    rows.drain(this::accept);
    endRow();
    endKey();
    lateInserts.drain(row -> emit(Op.INSERT, null, row));
  }

  @Override
  public void close() {
    try (lateInserts) {
      rows.close();
    }
  }

  private void accept(byte[] entry) {
    byte[] last = current;
    if (last != null && !Arrays.equals(last, 0, last.length - 1, entry, 0, entry.length - 1)) {
      endRow();
      if (!Arrays.equals(last, 0, keyBytes(last), entry, 0, keyBytes(entry))) {
        endKey();
      }
    }
    current = entry;
    surplus += entry[entry.length - 1] == 0 ? -1 : 1;
  }

  /** A key has one row on each side, unless another engine has written more. */
  private void endRow() {
    byte[] row = current;
    boolean keyed = columns.keyWidth() > 0;
    for (; row != null && surplus < 0; surplus++) {
      if (keyed && removed == null) {
        removed = row;
      } else {
        emit(Op.DELETE, row, null);
      }
    }
    for (; row != null && surplus > 0; surplus--) {
      if (keyed && added == null) {
        added = row;
      } else {
        lateInserts.add(row);
      }
    }
  }

  private void endKey() {
    boolean isFill =
        removed != null
            && added != null
            && columns.mayFill()
            && columns.isFill(decode(removed), decode(added));
    if ((removed != null || added != null) && !isFill) {
      emit(removed == null ? Op.INSERT : added == null ? Op.DELETE : Op.UPDATE, removed, added);
    }
    removed = null;
    added = null;
  }

  private void emit(Op op, byte @Nullable [] before, byte @Nullable [] after) {
    changes.accept(
        columns.change(
            op, before == null ? null : decode(before), after == null ? null : decode(after)));
  }

  private @Nullable Object[] decode(byte[] entry) {
    ByteBuffer in = ByteBuffer.wrap(entry);
    @Nullable Object[] row = new Object[order.length];
    for (int position : order) {
      row[position] = SortableRowCodec.read(types[position], in);
    }
    return row;
  }

  private static int keyBytes(byte[] entry) {
    return ByteBuffer.wrap(entry).getInt(entry.length - TRAILER_BYTES);
  }
}
