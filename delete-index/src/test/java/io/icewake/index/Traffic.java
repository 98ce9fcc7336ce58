package io.icewake.index;

import io.icewake.synopsis.KeyHash;
import java.util.function.LongUnaryOperator;

/** Loads and updates a table of integer keys, giving each row a place of its own. */
final class Traffic {
  static final LongUnaryOperator RANDOM = id -> KeyHash.of(7, id);

  private final TableIndex index;
  private int file;
  private long row;

  Traffic(IndexBudget budget) {
    this.index = budget.open(KeyKind.INTEGER, DeleteStrategy.ADAPTIVE);
  }

  TableIndex index() {
    return index;
  }

  Traffic load(int rows, LongUnaryOperator keyOfRow) {
    index.expect(rows);
    long[] keys = new long[4096];
    for (int first = 0; first < rows; first += keys.length) {
      int count = Math.min(keys.length, rows - first);
      for (int at = 0; at < count; at++) {
        keys[at] = keyOfRow.applyAsLong(first + at);
      }
      index.load(file, first, null, keys, count, unused -> false);
    }
    file++;
    return this;
  }

  /** Writes the key in a commit of its own, and returns the delete that was chosen. */
  long upsert(long key) {
    index.countChange(0, key);
    long decision = index.take(0, key);
    index.put(0, key, Place.of(file, row++));
    index.committed();
    return decision;
  }
}
