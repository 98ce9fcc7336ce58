package io.icewake.writer.buffer;

import io.icewake.writer.files.RowSize;
import io.icewake.writer.lookup.KeySlots;
import org.jspecify.annotations.Nullable;

/** What the buffer holds for one key. */
final class Entry {
  /** This object, its place in lists, and its key's slot. */
  private static final long OVERHEAD = 72 + KeySlots.BYTES_PER_KEY;

  final long high;
  final long low;

  /** A stored row. Of a deleted key, only the key columns count. */
  @Nullable Object[] row;

  /** How many times to write the row. In a table with no key, a negative number deletes. */
  int count;

  /** If the row has unchanged values, a row with the key under which they are in the files. */
  @Nullable Object @Nullable [] source;

  /** Where those values are, once found. */
  long sourcePlace;

  long bytes;

  Entry(long high, long low, @Nullable Object[] row) {
    this.high = high;
    this.low = low;
    this.row = row;
  }

  /** Brings {@link #bytes} up to date, and returns by how much it grew. */
  long measure() {
    long before = bytes;
    bytes = OVERHEAD + RowSize.of(row) + (source == null ? 0 : RowSize.of(source));
    return bytes - before;
  }
}
