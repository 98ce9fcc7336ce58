package io.icewake.writer.lookup;

import io.icewake.synopsis.KeyHash;
import java.util.Arrays;

/** Numbers distinct keys from zero, in the order in which they come, with no object for each. */
public final class KeySlots {
  /** What a key costs here at most, just after growing. */
  public static final int BYTES_PER_KEY = 64;

  private long[] keys = new long[16];

  /** Each holds a key's hash above its number plus one, so that a probe seldom visits the keys. */
  private long[] table = new long[16];

  private int size;

  public int size() {
    return size;
  }

  /** The key's number, or -1. */
  public int find(long high, long low) {
    return (int) table[probe((int) KeyHash.of(high, low), high, low)] - 1;
  }

  /** The key's number, which is the former {@link #size} if the key is new. */
  public int add(long high, long low) {
    if (2 * size == table.length) {
      grow();
    }
    int hash = (int) KeyHash.of(high, low);
    int at = probe(hash, high, low);
    if (table[at] == 0) {
      keys[2 * size] = high;
      keys[2 * size + 1] = low;
      size++;
      table[at] = ((long) hash << Integer.SIZE) | size;
    }
    return (int) table[at] - 1;
  }

  private int probe(int hash, long high, long low) {
    int mask = table.length - 1;
    int at = hash & mask;
    for (long held = table[at]; held != 0; held = table[at]) {
      int end = 2 * (int) held;
      if ((int) (held >>> Integer.SIZE) == hash && keys[end - 1] == low && keys[end - 2] == high) {
        break;
      }
      at = (at + 1) & mask;
    }
    return at;
  }

  private void grow() {
    keys = Arrays.copyOf(keys, 2 * keys.length);
    long[] old = table;
    table = new long[2 * old.length];
    int mask = table.length - 1;
    for (long held : old) {
      if (held != 0) {
        int at = (int) (held >>> Integer.SIZE) & mask;
        while (table[at] != 0) {
          at = (at + 1) & mask;
        }
        table[at] = held;
      }
    }
  }
}
