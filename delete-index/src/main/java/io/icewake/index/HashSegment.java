package io.icewake.index;

import io.icewake.synopsis.KeyHash;
import java.util.Arrays;

/** One small hash table of a {@link KeyHashTable}: the keys whose hashes share their top bits. */
final class HashSegment {
  // Linear probing. A slot is a value, the key's low half and, if keys are wide, the high half.
  // A value is 0 if the slot is empty, else a sign bit, four bits of heat, and the place. Newer
  // rows have higher places, so values sort by heat and then by recency: the order of eviction.
  //
  // A removed entry stays, with the sign bit set, until the next rebuild. An update is a removal
  // and a put, and finds its key's heat there.

  /** What became of a put. */
  enum Outcome {
    STORED,
    FULL,
    TOO_MANY_COPIES
  }

  static final long NONE = -1;
  static final long ANY_PLACE = -1;
  static final int MIN_CAPACITY = 4;

  /** This object and its array's header. */
  static final int OVERHEAD = 56;

  /** Equal rows probe the same slots, so the cost of each would grow with their number. */
  static final int MAX_COPIES = 32;

  private static final int HEAT_SHIFT = 59;
  private static final long PLACE_MASK = (1L << HEAT_SHIFT) - 1;

  private final int stride;
  private final int depth;
  private long[] slots;
  private int capacity;
  private int used;
  private int live;
  private int evictedSinceCooling;

  HashSegment(int stride, int depth, int capacity) {
    this.stride = stride;
    this.depth = depth;
    this.capacity = capacity;
    this.slots = new long[capacity * stride];
  }

  /** Returns how many entries fill this many slots: 85%. */
  static int limit(int capacity) {
    return (int) (capacity * 85L / 100);
  }

  /** Returns the slots for entries that are to grow: 71% full, or 22.5 bytes for 16. */
  static int roomy(int entries) {
    return Math.max(MIN_CAPACITY, (int) (entries * 100L / 71) + 2);
  }

  /** Returns the place of a live entry of the key, at that place unless any will do, or NONE. */
  long find(long hash, long high, long low, long place, boolean remove) {
    for (int slot = home(hash); slots[slot] != 0; slot = next(slot)) {
      long value = slots[slot];
      if (holds(slot, high, low)
          && value > 0
          && (place == ANY_PLACE || place == (value & PLACE_MASK))) {
        if (remove) {
          slots[slot] = value | Long.MIN_VALUE;
          live--;
        }
        return value & PLACE_MASK;
      }
    }
    return NONE;
  }

  Outcome put(long hash, long high, long low, long place, AccessKind access, int maxCopies) {
    int slot = home(hash);
    for (int copies = 0; slots[slot] != 0; slot = next(slot)) {
      if (holds(slot, high, low)) {
        if (slots[slot] < 0) {
          slots[slot] = value(access.heatAfter(heat(slots[slot])), place);
          live++;
          return Outcome.STORED;
        }
        if (++copies == maxCopies) {
          return Outcome.TOO_MANY_COPIES;
        }
      }
    }
    if (used >= limit(capacity)) {
      return Outcome.FULL;
    }
    store(slot, high, low, value(access.heatAfter(0), place));
    return Outcome.STORED;
  }

  /** Drops removed entries, evicts the coldest beyond {@code keep}, and takes a new capacity. */
  void rebuild(int newCapacity, int keep, EntryConsumer evicted) {
    long threshold = live > keep ? valueOfRank(live - keep - 1) : 0;
    evictedSinceCooling += Math.max(0, live - keep);
    // Without this, keys that were once hot would keep newer ones out for good.
    boolean cool = evictedSinceCooling > capacity;
    if (cool) {
      evictedSinceCooling = 0;
    }
    long[] old = slots;
    slots = new long[newCapacity * stride];
    capacity = newCapacity;
    used = 0;
    live = 0;
    for (int slot = 0; slot < old.length; slot += stride) {
      long value = old[slot];
      if (value > threshold) {
        long kept = cool ? value((heat(value) + 1) / 2, value & PLACE_MASK) : value;
        append(high(old, slot), old[slot + 1], kept);
      } else if (value > 0) {
        evicted.accept(high(old, slot), old[slot + 1], value & PLACE_MASK);
      }
    }
  }

  /** Returns the two segments into which the next bit of the hash splits this one. */
  HashSegment[] split() {
    int upper = 0;
    for (int slot = 0; slot < slots.length; slot += stride) {
      if (slots[slot] > 0) {
        upper += half(slot);
      }
    }
    HashSegment[] halves = {
      new HashSegment(stride, depth + 1, roomy(live - upper)),
      new HashSegment(stride, depth + 1, roomy(upper))
    };
    for (int slot = 0; slot < slots.length; slot += stride) {
      if (slots[slot] > 0) {
        halves[half(slot)].append(high(slots, slot), slots[slot + 1], slots[slot]);
      }
    }
    return halves;
  }

  int depth() {
    return depth;
  }

  int capacity() {
    return capacity;
  }

  int live() {
    return live;
  }

  /** Selects by Hoare's method, since sorting would be most of the cost of an eviction. */
  private long valueOfRank(int rank) {
    long[] values = new long[live];
    for (int slot = 0, count = 0; slot < slots.length; slot += stride) {
      if (slots[slot] > 0) {
        values[count++] = slots[slot];
      }
    }
    int from = 0;
    int to = live;
    for (int round = 0; round < 24 && to - from > 16; round++) {
      long pivot = values[(from + to) >>> 1];
      int below = from;
      for (int at = from; at < to; at++) {
        long value = values[at];
        values[at] = values[below];
        values[below] = value;
        below += value < pivot ? 1 : 0;
      }
      if (rank < below) {
        to = below;
      } else {
        from = below;
      }
    }
    Arrays.sort(values, from, to);
    return values[rank];
  }

  private int half(int slot) {
    return (int) (KeyHash.of(high(slots, slot), slots[slot + 1]) << depth >>> 63);
  }

  private void append(long high, long low, long value) {
    int slot = home(KeyHash.of(high, low));
    while (slots[slot] != 0) {
      slot = next(slot);
    }
    store(slot, high, low, value);
  }

  private void store(int slot, long high, long low, long value) {
    slots[slot] = value;
    slots[slot + 1] = low;
    if (stride > 2) {
      slots[slot + 2] = high;
    }
    used++;
    live++;
  }

  private boolean holds(int slot, long high, long low) {
    return slots[slot + 1] == low && high(slots, slot) == high;
  }

  private long high(long[] array, int slot) {
    return stride > 2 ? array[slot + 2] : 0;
  }

  private int home(long hash) {
    return KeyHash.scale((int) hash, capacity) * stride;
  }

  private int next(int slot) {
    return slot + stride == slots.length ? 0 : slot + stride;
  }

  private static int heat(long value) {
    return (int) (value >>> HEAT_SHIFT) & AccessKind.MAX_HEAT;
  }

  private static long value(int heat, long place) {
    return (long) heat << HEAT_SHIFT | place;
  }
}
