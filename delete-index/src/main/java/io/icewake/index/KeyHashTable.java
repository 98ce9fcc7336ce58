package io.icewake.index;

import io.icewake.synopsis.KeyHash;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;

/**
 * Maps keys to places by extendible hashing. It grows, evicts and shrinks one {@link HashSegment}
 * at a time, and only when told to, so its owner can pay for each step first.
 */
final class KeyHashTable {
  private static final HashSegment[] EMPTY = {};
  private static final int REFERENCE_BYTES = 8;
  private static final int ARRAY_BYTES = 16;

  private final int stride;
  private final int maxCopies;
  private final int splitCapacity;
  private final EntryConsumer evicted;
  private HashSegment[] directory = EMPTY;
  private int segments;
  private long slots;
  private long size;

  KeyHashTable(KeyKind kind, int splitCapacity, EntryConsumer evicted) {
    this.stride = kind == KeyKind.INTEGER ? 2 : 3;
    this.maxCopies = kind == KeyKind.MULTISET ? HashSegment.MAX_COPIES : 1;
    this.splitCapacity = splitCapacity;
    this.evicted = evicted;
  }

  /** See {@link HashSegment#find}. */
  long find(long hash, long high, long low, long place, boolean remove) {
    if (size == 0) {
      return HashSegment.NONE;
    }
    long found = directory[indexOf(hash)].find(hash, high, low, place, remove);
    if (remove && found >= 0) {
      size--;
    }
    return found;
  }

  HashSegment.Outcome put(long hash, long high, long low, long place, AccessKind access) {
    if (segments == 0) {
      return HashSegment.Outcome.FULL;
    }
    HashSegment.Outcome outcome =
        directory[indexOf(hash)].put(hash, high, low, place, access, maxCopies);
    if (outcome == HashSegment.Outcome.STORED) {
      size++;
    }
    return outcome;
  }

  /** Returns the most that {@link #grow} adds, or 0 if {@link #sweep} would evict nothing. */
  long growthBytes(long hash) {
    if (segments == 0) {
      return ARRAY_BYTES
          + REFERENCE_BYTES
          + HashSegment.OVERHEAD
          + slotBytes(HashSegment.MIN_CAPACITY);
    }
    HashSegment segment = directory[indexOf(hash)];
    if (segment.live() <= keptBySweep(segment.capacity())) {
      return 0;
    }
    long bytes = slotBytes(grownCapacity(segment) - segment.capacity());
    if (splits(segment)) {
      bytes += HashSegment.OVERHEAD + slotBytes(2 * HashSegment.MIN_CAPACITY);
      bytes += span(segment) == 1 ? (long) directory.length * REFERENCE_BYTES : 0;
    }
    return bytes;
  }

  /** Makes room for the hash by taking more memory. */
  void grow(long hash) {
    if (segments == 0) {
      directory = new HashSegment[] {new HashSegment(stride, 0, HashSegment.MIN_CAPACITY)};
      segments = 1;
      slots = HashSegment.MIN_CAPACITY;
      return;
    }
    HashSegment segment = directory[indexOf(hash)];
    if (!splits(segment)) {
      rebuild(segment, grownCapacity(segment), segment.live());
      return;
    }
    if (span(segment) == 1) {
      HashSegment[] old = directory;
      directory = new HashSegment[2 * old.length];
      Arrays.setAll(directory, index -> old[index / 2]);
    }
    int span = span(segment);
    int first = indexOf(hash) & -span;
    HashSegment[] halves = segment.split();
    Arrays.fill(directory, first, first + span / 2, halves[0]);
    Arrays.fill(directory, first + span / 2, first + span, halves[1]);
    segments++;
    slots += halves[0].capacity() + halves[1].capacity() - segment.capacity();
  }

  /** Makes room for the hash by dropping removed entries, and then the coldest live ones. */
  void sweep(long hash) {
    if (segments > 0) {
      HashSegment segment = directory[indexOf(hash)];
      int capacity = Math.min(segment.capacity(), HashSegment.roomy(segment.live() * 3 / 2));
      rebuild(segment, capacity, keptBySweep(capacity));
    }
  }

  /** Gives up the slots of removed entries if they are most of the table. */
  void trimIfSparse() {
    if (size == 0) {
      clear();
    } else if (slots > 4 * size + 16L * segments) {
      trim();
    }
  }

  /** Gives up the slack, and evicts nothing. */
  void trim() {
    for (int index = 0; index < directory.length; index += span(directory[index])) {
      HashSegment segment = directory[index];
      int tight = Math.max(HashSegment.MIN_CAPACITY, segment.live() * 5 / 4 + 2);
      rebuild(segment, Math.min(segment.capacity(), tight), segment.live());
    }
  }

  /** Evicts the coldest entries of each segment, in the order of their hashes, until it fits. */
  void shrinkTo(long bytes) {
    if (bytes() <= bytes) {
      return;
    }
    long spare = slots - (long) segments * HashSegment.MIN_CAPACITY;
    long spareAfter = spare - (bytes() - bytes + slotBytes(1) - 1) / slotBytes(1);
    if (spareAfter < 0) {
      resizeAll(capacity -> 0);
      clear();
    } else {
      resizeAll(
          capacity ->
              HashSegment.MIN_CAPACITY
                  + (int) ((capacity - HashSegment.MIN_CAPACITY) * spareAfter / spare));
    }
  }

  void clear() {
    directory = EMPTY;
    segments = 0;
    slots = 0;
    size = 0;
  }

  long size() {
    return size;
  }

  long bytes() {
    if (segments == 0) {
      return 0;
    }
    return ARRAY_BYTES
        + (long) directory.length * REFERENCE_BYTES
        + (long) segments * HashSegment.OVERHEAD
        + slotBytes(slots);
  }

  private void resizeAll(IntUnaryOperator newCapacity) {
    for (int index = 0; index < directory.length; index += span(directory[index])) {
      int capacity = newCapacity.applyAsInt(directory[index].capacity());
      rebuild(directory[index], capacity, HashSegment.limit(capacity));
    }
  }

  private void rebuild(HashSegment segment, int capacity, int keep) {
    slots += capacity - segment.capacity();
    size -= segment.live();
    segment.rebuild(capacity, keep, evicted);
    size += segment.live();
  }

  /** Keys crafted to share their top bits must not double the directory without end. */
  private boolean splits(HashSegment segment) {
    return segment.capacity() >= splitCapacity
        && (span(segment) > 1 || directory.length < 8L * segments);
  }

  private static int grownCapacity(HashSegment segment) {
    return Math.max(segment.capacity() + 2, HashSegment.roomy(segment.live()));
  }

  private static int keptBySweep(int capacity) {
    return HashSegment.limit(capacity) * 7 / 8;
  }

  /** Returns how many neighbours in the directory name the segment. */
  private int span(HashSegment segment) {
    return directory.length >>> segment.depth();
  }

  private int indexOf(long hash) {
    return KeyHash.scale((int) (hash >>> Integer.SIZE), directory.length);
  }

  private long slotBytes(long count) {
    return count * stride * Long.BYTES;
  }
}
