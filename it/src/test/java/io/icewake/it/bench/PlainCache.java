package io.icewake.it.bench;

import java.util.BitSet;
import java.util.stream.IntStream;

/** Textbook LRU or FIFO over row numbers, as a ring of links through one spare node. */
final class PlainCache {
  private final int[] next;
  private final int[] previous;
  private final BitSet present = new BitSet();
  private final int head;
  private final boolean byRecency;
  private int room;

  /** Starts as after a load of all rows in order. */
  PlainCache(int rows, int room, boolean byRecency) {
    this.next = new int[rows + 1];
    this.previous = new int[rows + 1];
    this.head = rows;
    this.room = room;
    this.byRecency = byRecency;
    next[head] = head;
    previous[head] = head;
    IntStream.range(0, rows).forEach(this::upsert);
  }

  /** Tells whether the row was there. */
  boolean upsert(int id) {
    boolean hit = present.get(id);
    if (hit && !byRecency) {
      return true;
    }
    if (hit || room == 0) {
      remove(hit ? id : next[head]);
    }
    previous[id] = previous[head];
    next[id] = head;
    next[previous[head]] = id;
    previous[head] = id;
    present.set(id);
    room--;
    return hit;
  }

  private void remove(int id) {
    next[previous[id]] = next[id];
    previous[next[id]] = previous[id];
    present.clear(id);
    room++;
  }
}
