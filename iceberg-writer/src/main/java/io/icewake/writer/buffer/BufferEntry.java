package io.icewake.writer.buffer;

import io.icewake.writer.files.PackedRow;
import io.icewake.writer.lookup.KeySlots;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What the buffer holds for one key. */
final class BufferEntry {
  /** This object, its place in lists, and its key's slot. */
  private static final long OVERHEAD = 64 + KeySlots.BYTES_PER_KEY;

  /** A row in a block may grow by one part in this many before it must move. */
  private static final int SPARE_SHARE = 16;

  final long high;
  final long low;

  /** A {@link PackedRow#compact} row, or the block that has it if {@link #room} is not zero. */
  private Object row = PackedRow.EMPTY;

  private int offset;
  private short length;
  private short room;

  /** How many times to write the row. In a table with no key, a negative number deletes. */
  int count;

  /** If the row has unchanged values, a row with the key under which they are in the files. */
  @Nullable PackedRow source;

  BufferEntry(long high, long low) {
    this.high = high;
    this.low = low;
  }

  /** A stored row, copied anew if it is in a block. Of a deleted key, only the key counts. */
  PackedRow row() {
    return PackedRow.fromCompact(
        room == 0 ? row : Arrays.copyOfRange((byte[]) row, offset, offset + length));
  }

  boolean hasRow() {
    return room > 0 || row().size() > 0;
  }

  /**
   * Sets the row, in a block if it is small.
   *
   * @return the bytes of a block that it has ceased to use
   */
  int storeRow(PackedRow next, RowBlocks blocks) {
    int left = room;
    if (!(next.compact() instanceof byte[] bytes) || bytes.length > RowBlocks.LONGEST_ROW) {
      setRow(next);
      return left;
    }
    boolean fits = bytes.length <= room;
    if (!fits) {
      room = (short) (bytes.length + bytes.length / SPARE_SHARE);
      offset = blocks.reserve(room);
      row = blocks.block();
    }
    length = (short) bytes.length;
    System.arraycopy(bytes, 0, (byte[]) row, offset, length);
    return fits ? 0 : left;
  }

  void setRow(PackedRow next) {
    row = next.compact();
    room = 0;
  }

  long bytes() {
    long held = room > 0 ? room + room / RowBlocks.GROWTH : row().heapBytes();
    return OVERHEAD + held + (source == null ? 0 : source.heapBytes());
  }
}
