package io.icewake.writer.buffer;

import io.icewake.writer.files.PackedRow;
import io.icewake.writer.lookup.KeySlots;
import org.jspecify.annotations.Nullable;

/** What the buffer holds for one key. */
final class BufferEntry {
  /** This object, its place in lists, and its key's slot. */
  private static final long OVERHEAD = 56 + KeySlots.BYTES_PER_KEY;

  final long high;
  final long low;

  private Object row = PackedRow.EMPTY;

  /** How many times to write the row. In a table with no key, a negative number deletes. */
  int count;

  /** If the row has unchanged values, a row with the key under which they are in the files. */
  @Nullable PackedRow source;

  BufferEntry(long high, long low) {
    this.high = high;
    this.low = low;
  }

  /** A stored row. Of a deleted key, only the key counts. */
  PackedRow row() {
    return PackedRow.fromCompact(row);
  }

  void setRow(PackedRow next) {
    row = next.compact();
  }

  long bytes() {
    return OVERHEAD + row().heapBytes() + (source == null ? 0 : source.heapBytes());
  }
}
