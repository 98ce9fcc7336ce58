package io.icewake.writer.lookup;

import java.util.Arrays;

/** Numbers distinct keys from zero, in the order in which they come, with no object for each. */
public final class KeySlots {
  /** What a key costs here at most, just after growing. */
  public static final int BYTES_PER_KEY = 48;

  private long[] keys = new long[16];
  private int[] table = new int[16];
  private int size;

  public int size() {
    return size;
  }

  /** The key's number, or -1. */
  public int find(long high, long low) {
    return table[probe(high, low)] - 1;
  }

  /** The key's number, which is the former {@link #size} if the key is new. */
  public int add(long high, long low) {
    if (2 * size == table.length) {
      grow();
    }
    int at = probe(high, low);
    if (table[at] == 0) {
      keys[2 * size] = high;
      keys[2 * size + 1] = low;
      table[at] = ++size;
    }
    return table[at] - 1;
  }

  private int probe(long high, long low) {
    int mask = table.length - 1;
    long mixed = (low ^ high) * 0x9E3779B97F4A7C15L;
    int at = (int) (((mixed ^ (mixed >>> 32)) * 0x9E3779B97F4A7C15L) >>> 32) & mask;
    while (table[at] != 0 && (keys[2 * table[at] - 1] != low || keys[2 * table[at] - 2] != high)) {
      at = (at + 1) & mask;
    }
    return at;
  }

  private void grow() {
    keys = Arrays.copyOf(keys, 2 * keys.length);
    table = new int[2 * table.length];
    for (int slot = 0; slot < size; slot++) {
      table[probe(keys[2 * slot], keys[2 * slot + 1])] = slot + 1;
    }
  }
}
