package io.icewake.writer.compaction;

import io.icewake.index.TableIndex;

/** Hands one new file's rows to the index, in batches long enough for its compact form. */
final class IndexRemapper {
  private static final int BATCH = 8192;
  private static final long[] NONE = {};

  private final TableIndex index;
  private final int file;
  private final long rows;
  private long[] highs = NONE;
  private long[] lows = NONE;
  private long[] places = NONE;
  private long moved;
  private int count;

  IndexRemapper(TableIndex index, int file, long rows) {
    this.index = index;
    this.file = file;
    this.rows = rows;
  }

  /** Takes the file's next row. Memory is held only from the first row to the last. */
  void add(long high, long low, long oldPlace) {
    if (places.length == 0) {
      resize((int) Math.min(BATCH, rows));
    }
    highs[count] = high;
    lows[count] = low;
    places[count++] = oldPlace;
    if (count == BATCH || moved + count == rows) {
      index.move(file, moved, highs, lows, count, places);
      moved += count;
      count = 0;
      if (moved == rows) {
        resize(0);
      }
    }
  }

  private void resize(int length) {
    highs = new long[length];
    lows = new long[length];
    places = new long[length];
  }
}
