package io.icewake.writer.buffer;

/**
 * Room for a buffer's small rows in shared arrays. The garbage collector moves such a block at once
 * where it would visit each row, and a row that is overwritten in place leaves it nothing to do.
 */
final class RowBlocks {
  /** A longer row is an array of its own, which is freed as soon as the row is written. */
  static final int LONGEST_ROW = 1 << 10;

  private static final int LARGEST_BLOCK = 256 << 10;

  /** A new block is this fraction of the earlier ones, so that little room is ever unused. */
  static final int GROWTH = 8;

  private byte[] block = {};
  private int end;
  private long bytes;

  /** Reserves room in {@link #block}, and returns where it begins. */
  int reserve(int length) {
    if (end + length > block.length) {
      block = new byte[Math.max(length, (int) Math.min(bytes / GROWTH, LARGEST_BLOCK))];
      bytes += block.length;
      end = 0;
    }
    end += length;
    return end - length;
  }

  /** The block of the last reservation. */
  byte[] block() {
    return block;
  }
}
