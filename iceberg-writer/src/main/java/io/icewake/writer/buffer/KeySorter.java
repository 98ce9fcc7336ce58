package io.icewake.writer.buffer;

import io.icewake.index.KeyKind;
import io.icewake.writer.schema.RowKeys;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sorts entries by key with few visits to each. It sorts numbers that hold the start of a key above
 * the entry's place, and compares whole keys only where those starts are equal.
 */
final class KeySorter {
  private record Keyed(@Nullable Object[] key, BufferEntry entry) {}

  private final RowKeys keys;
  private final Comparator<Keyed> byKey;

  KeySorter(RowKeys keys) {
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
      ranks[at] = keys.kind() == KeyKind.INTEGER ? entry.low : start(keys.keyRow(entry.row())[0]);
      least = Math.min(least, ranks[at]);
      greatest = Math.max(greatest, ranks[at]);
    }
    int placeBits = Integer.SIZE - Integer.numberOfLeadingZeros(ranks.length);
    int lostBits = Math.max(0, placeBits + 1 - Long.numberOfLeadingZeros(greatest - least));
    for (int at = 0; at < ranks.length; at++) {
      ranks[at] = ((ranks[at] - least) >>> lostBits << placeBits) | at;
    }
    Arrays.sort(ranks);
    int tiedFrom = 0;
    for (int at = 0; at < ranks.length; at++) {
      entries.set(at, unsorted[(int) (ranks[at] & ((1L << placeBits) - 1))]);
      if (at + 1 == ranks.length || ranks[at + 1] >>> placeBits != ranks[at] >>> placeBits) {
        if (at > tiedFrom) {
          sortByWholeKey(entries.subList(tiedFrom, at + 1));
        }
        tiedFrom = at + 1;
      }
    }
  }

  private void sortByWholeKey(List<BufferEntry> tied) {
    List<Keyed> keyed = new ArrayList<>(tied.size());
    tied.forEach(entry -> keyed.add(new Keyed(keys.keyRow(entry.row()), entry)));
    keyed.sort(byKey);
    for (int at = 0; at < keyed.size(); at++) {
      tied.set(at, keyed.get(at).entry());
    }
  }

  /** A number that is never greater for a lesser value. */
  private static long start(@Nullable Object value) {
    if (value instanceof Long || value instanceof Integer) {
      return ((Number) value).longValue();
    }
    if (!(value instanceof String text)) {
      return 0;
    }
    // Nine characters of seven bits. All beyond ASCII count alike, and so must all that follow one.
    long start = 0;
    int digit = 0;
    for (int at = 0; at < 9; at++) {
      if (digit < 127) {
        digit = at < text.length() ? Math.min(127, text.charAt(at)) : 0;
      }
      start = (start << 7) | digit;
    }
    return start;
  }
}
