package io.icewake.index;

import java.util.Arrays;
import java.util.function.IntPredicate;

/**
 * Consecutive rows of one file whose integer keys ascend, so that a key's rank gives its row and no
 * place need be stored.
 */
final class KeyRun {
  // Keys come in blocks of 64. A block has its first key, a word that marks its live rows, and the
  // gaps between its keys, less one, each in as many bits as the widest needs. Sixty-four gaps of w
  // bits fill w words, so the width is the difference of two offsets. That makes 0.3 bytes for a
  // dense key, and under 2 while gaps stay below 8,192. A bitmap would cost more for sparse keys.

  static final int MAX_LENGTH = 4096;

  private static final int BLOCK = Long.SIZE;

  /** This object, its arrays' headers, and its slot in a list that may be half empty. */
  private static final int OVERHEAD = 168;

  final long firstKey;
  final long lastKey;
  private final long firstPlace;
  private final long[] firstKeys;
  private final long[] liveRows;
  private final char[] offsets;
  private final long[] gaps;
  private int live;

  /** Packs the keys from {@code from} up to {@code to}, which must strictly ascend. */
  KeyRun(long firstPlace, long[] keys, int from, int to, IntPredicate isLive) {
    int blocks = (to - from + BLOCK - 1) / BLOCK;
    this.firstPlace = firstPlace;
    this.firstKey = keys[from];
    this.lastKey = keys[to - 1];
    this.firstKeys = new long[blocks];
    this.liveRows = new long[blocks];
    this.offsets = new char[blocks + 1];
    for (int block = 0; block < blocks; block++) {
      int start = from + block * BLOCK;
      long allGaps = 0;
      for (int at = start; at < Math.min(to, start + BLOCK); at++) {
        allGaps |= at == start ? 0 : keys[at] - keys[at - 1] - 1;
        liveRows[block] |= isLive.test(at) ? 1L << (at - start) : 0;
      }
      firstKeys[block] = keys[start];
      live += Long.bitCount(liveRows[block]);
      offsets[block + 1] = (char) (offsets[block] + Long.SIZE - Long.numberOfLeadingZeros(allGaps));
    }
    this.gaps = new long[offsets[blocks]];
    for (int block = 0; block < blocks; block++) {
      int start = from + block * BLOCK;
      for (int at = start + 1; width(block) > 0 && at < Math.min(to, start + BLOCK); at++) {
        writeGap(block, at - start, keys[at] - keys[at - 1] - 1);
      }
    }
  }

  /**
   * See {@link HashSegment#find}. The key must lie between the first and the last. A given place
   * spares the search, since it is that of the key's own row.
   */
  long find(long key, long place, boolean remove) {
    long row = place == HashSegment.ANY_PLACE ? rowOf(key) : place - firstPlace;
    if (row < 0 || row >= (long) liveRows.length * BLOCK) {
      return HashSegment.NONE;
    }
    int block = (int) row / BLOCK;
    long bit = 1L << (row % BLOCK);
    if ((liveRows[block] & bit) == 0) {
      return HashSegment.NONE;
    }
    if (remove) {
      liveRows[block] &= ~bit;
      live--;
    }
    return firstPlace + row;
  }

  void forEachLive(EntryConsumer sink) {
    for (int block = 0; block < firstKeys.length; block++) {
      long key = firstKeys[block];
      for (int rank = 0; rank < BLOCK; rank++) {
        key += rank == 0 ? 0 : gap(block, rank) + 1;
        if ((liveRows[block] >>> rank & 1) != 0) {
          sink.accept(0, key, firstPlace + (long) block * BLOCK + rank);
        }
      }
    }
  }

  int live() {
    return live;
  }

  long bytes() {
    return OVERHEAD + firstKeys.length * 18L + (long) gaps.length * Long.BYTES;
  }

  double bytesPerKey() {
    return (double) bytes() / live;
  }

  private int rowOf(long key) {
    int block = Arrays.binarySearch(firstKeys, key);
    block = block < 0 ? -block - 2 : block;
    int rank = rankInBlock(block, key);
    return rank < 0 ? -1 : block * BLOCK + rank;
  }

  private int rankInBlock(int block, long key) {
    long at = firstKeys[block];
    if (width(block) == 0) {
      return Long.compareUnsigned(key - at, BLOCK) < 0 ? (int) (key - at) : -1;
    }
    int rank = 0;
    while (at < key && ++rank < BLOCK) {
      at += gap(block, rank) + 1;
    }
    return at == key ? rank : -1;
  }

  private int width(int block) {
    return offsets[block + 1] - offsets[block];
  }

  private long gap(int block, int rank) {
    int width = width(block);
    if (width == 0) {
      return 0;
    }
    int word = offsets[block] + rank * width / Long.SIZE;
    int shift = rank * width % Long.SIZE;
    long bits = gaps[word] >>> shift;
    if (shift + width > Long.SIZE) {
      bits |= gaps[word + 1] << (Long.SIZE - shift);
    }
    return bits & (-1L >>> (Long.SIZE - width));
  }

  private void writeGap(int block, int rank, long gap) {
    int width = width(block);
    int word = offsets[block] + rank * width / Long.SIZE;
    int shift = rank * width % Long.SIZE;
    gaps[word] |= gap << shift;
    if (shift + width > Long.SIZE) {
      gaps[word + 1] |= gap >>> (Long.SIZE - shift);
    }
  }
}
