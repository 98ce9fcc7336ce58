package io.icewake.writer.buffer;

import io.icewake.writer.files.RowSize;
import io.icewake.writer.lookup.KeySlots;
import org.jspecify.annotations.Nullable;

/** What the buffer holds for one key. */
final class BufferEntry {
  /** This object, its place in lists, and its key's slot. */
  private static final long OVERHEAD = 80 + KeySlots.BYTES_PER_KEY;

  private static final long ARRAY_BYTES = 24;
  private static final @Nullable Object[] NOTHING = {};

  final long high;
  final long low;

  /** How many times to write the row. In a table with no key, a negative number deletes. */
  int count;

  /** If the row has unchanged values, a row with the key under which they are in the files. */
  @Nullable Object @Nullable [] source;

  /** Where those values are, once found. */
  long sourcePlace;

  long bytes;

  private @Nullable Object[] values = NOTHING;
  private byte @Nullable [] packed;

  BufferEntry(long high, long low) {
    this.high = high;
    this.low = low;
  }

  /** A stored row, which may be a new copy each time. Of a deleted key, only the key counts. */
  @Nullable Object[] row() {
    return packed == null ? values : PackedRow.unpack(packed);
  }

  /** Takes a row and its {@link #source}, and returns by how much {@link #bytes} grew. */
  long hold(@Nullable Object[] row, @Nullable Object @Nullable [] from) {
    packed = PackedRow.pack(row);
    values = packed == null ? row : NOTHING;
    source = from;
    long before = bytes;
    bytes = OVERHEAD + (packed == null ? RowSize.of(row) : ARRAY_BYTES + packed.length);
    bytes += from == null ? 0 : RowSize.of(from);
    return bytes - before;
  }

  /** Lets go of a row that has been written. */
  void release() {
    packed = null;
    values = NOTHING;
  }
}
