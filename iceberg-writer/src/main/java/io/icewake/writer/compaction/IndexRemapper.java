package io.icewake.writer.compaction;

import io.icewake.index.TableIndex;
import io.icewake.writer.livefiles.StoredFile;

/** Moves one new file's rows in the index, in batches long enough for its compact form. */
final class IndexRemapper {
  private static final int BATCH = 8192;

  private final TableIndex index;
  private final StoredFile file;
  private final long[] highs;
  private final long[] lows;
  private final long[] places;
  private long moved;
  private int count;

  IndexRemapper(TableIndex index, StoredFile file) {
    this.index = index;
    this.file = file;
    this.highs = new long[(int) Math.min(BATCH, file.file().recordCount())];
    this.lows = new long[highs.length];
    this.places = new long[highs.length];
  }

  /** Takes the file's next row, and tells whether that was its last. */
  boolean add(long high, long low, long oldPlace) {
    highs[count] = high;
    lows[count] = low;
    places[count++] = oldPlace;
    boolean last = moved + count == file.file().recordCount();
    if (count == BATCH || last) {
      index.move(file.id(), moved, highs, lows, count, places);
      moved += count;
      count = 0;
    }
    return last;
  }
}
