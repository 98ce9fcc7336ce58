package io.icewake.it.bench;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.index.IndexOptions;
import io.icewake.index.IndexOptions.Mode;
import io.icewake.index.IndexStats;
import io.icewake.index.KeyKind;
import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** An index of random 64-bit keys, whose every answer is held to the row's true place. */
final class CheckedIndex {
  private static final int COMMIT = 10_000;
  private static final int BATCH = 8192;

  private final TableIndex index;
  private final long[] places;
  private final List<Runnable> resolutions = new ArrayList<>();
  private int file = 1;
  private int row;

  /** Loads the first {@code rows} of {@code capacity} possible rows. */
  CheckedIndex(int rows, int capacity, long bytes, boolean frequency, boolean membership) {
    IndexOptions options =
        new IndexOptions(frequency ? Mode.ON : Mode.OFF, membership ? Mode.ON : Mode.OFF);
    index = new IndexBudget(bytes, options).open(KeyKind.INTEGER, DeleteStrategy.ADAPTIVE);
    places = new long[capacity];
    Arrays.setAll(places, id -> id < rows ? Place.of(0, id) : TableIndex.ABSENT);
    index.expect(rows);
    long[] keys = new long[BATCH];
    for (int first = 0; first < rows; first += BATCH) {
      int start = first;
      Arrays.setAll(keys, at -> key(start + at));
      index.load(0, first, null, keys, Math.min(BATCH, rows - first), position -> false);
    }
  }

  static long key(long id) {
    return new SplittableRandom(id).nextLong();
  }

  /** Writes a row, and tells whether that took neither an equality delete nor a look-up. */
  boolean upsert(int id) {
    long key = key(id);
    long old = places[id];
    index.countChange(0, key);
    long answer = index.take(0, key);
    boolean known = answer >= TableIndex.ABSENT;
    if (known ? answer != old : answer == TableIndex.EQUALITY && old >= Place.of(file, 0)) {
      throw new AssertionError("Row " + id + " is at " + old + ", but the index said " + answer);
    }
    if (!known && old >= 0) {
      resolutions.add(() -> index.removed(0, key, old));
    }
    places[id] = Place.of(file, row++);
    index.put(0, key, places[id]);
    if (row == COMMIT) {
      commit();
    }
    return known;
  }

  IndexStats stats() {
    return index.stats();
  }

  /** Maintenance turns each equality delete into a position soon after its commit. */
  private void commit() {
    index.committed();
    resolutions.forEach(Runnable::run);
    resolutions.clear();
    file++;
    row = 0;
  }
}
