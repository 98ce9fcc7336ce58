package io.icewake.it.bench;

import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The reference stream for one table, as row numbers. Every change hits a row. */
final class Traffic {
  static final int TRANSACTION = 100;
  private static final int INSERTS = 20;
  private static final int DELETES = 10;

  /** No row comes twice. */
  record Transaction(int[] inserts, int[] updates, int[] deletes) {
    long keySum() {
      return Stream.of(inserts, updates, deletes).flatMapToInt(Arrays::stream).asLongStream().sum();
    }
  }

  private final SplittableRandom random = new SplittableRandom(2);
  private final BitSet gone = new BitSet();
  private int size;

  Traffic(int rows) {
    size = rows;
  }

  Transaction next() {
    Set<Integer> taken = new HashSet<>();
    // The newest tenth of the rows gets 56% of the updates.
    int[] updates = draw(TRANSACTION - INSERTS - DELETES, 4, taken);
    int[] deletes = draw(DELETES, 1, taken);
    Arrays.stream(deletes).forEach(gone::set);
    size += INSERTS;
    return new Transaction(IntStream.range(size - INSERTS, size).toArray(), updates, deletes);
  }

  private int[] draw(int count, int skew, Set<Integer> taken) {
    return IntStream.generate(() -> size - 1 - (int) (size * Math.pow(random.nextDouble(), skew)))
        .filter(n -> !gone.get(n) && taken.add(n))
        .limit(count)
        .toArray();
  }
}
