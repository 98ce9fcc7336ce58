package io.icewake.writer.buffer;

import io.icewake.index.KeyKind;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.schema.RowKeys;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * Sorts entries by key with few visits to each. It sorts numbers that hold a prefix of the key
 * above the entry's index, and compares whole keys only where the prefixes are equal.
 */
final class KeySorter {
  private final boolean integerKey;
  private final int firstColumn;
  private final RowKeys keys;
  private final Comparator<Keyed> byKey;

  private record Keyed(PackedRow key, BufferEntry entry) {}

  KeySorter(RowKeys keys) {
    this.integerKey = keys.kind() == KeyKind.INTEGER;
    this.firstColumn = keys.positions()[0];
    this.keys = keys;
    this.byKey = Comparator.comparing(Keyed::key, keys.keyRowOrder());
  }

  void sort(List<BufferEntry> entries) {
    BufferEntry[] unsorted = entries.toArray(new BufferEntry[0]);
    long[] ranks = new long[unsorted.length];
    long least = Long.MAX_VALUE;
    long greatest = Long.MIN_VALUE;
    for (int at = 0; at < ranks.length; at++) {
      BufferEntry entry = unsorted[at];
      ranks[at] = integerKey ? entry.low : entry.row().sortPrefix(firstColumn);
      least = Math.min(least, ranks[at]);
      greatest = Math.max(greatest, ranks[at]);
    }
    int indexBits = Integer.SIZE - Integer.numberOfLeadingZeros(ranks.length);
    int lostBits = Math.max(0, indexBits + 1 - Long.numberOfLeadingZeros(greatest - least));
    for (int at = 0; at < ranks.length; at++) {
      ranks[at] = ((ranks[at] - least) >>> lostBits << indexBits) | at;
    }
    Arrays.sort(ranks);
    int tiedFrom = 0;
    for (int at = 0; at < ranks.length; at++) {
      entries.set(at, unsorted[(int) (ranks[at] & ((1L << indexBits) - 1))]);
      if (at + 1 == ranks.length || ranks[at + 1] >>> indexBits != ranks[at] >>> indexBits) {
        if (at > tiedFrom) {
          sortByWholeKey(entries.subList(tiedFrom, at + 1));
        }
        tiedFrom = at + 1;
      }
    }
  }

  private void sortByWholeKey(List<BufferEntry> tied) {
    Keyed[] keyed = new Keyed[tied.size()];
    Arrays.setAll(keyed, at -> new Keyed(keys.keyRow(tied.get(at).row()), tied.get(at)));
    Arrays.sort(keyed, byKey);
    for (int at = 0; at < keyed.length; at++) {
      tied.set(at, keyed[at].entry);
    }
  }
}
