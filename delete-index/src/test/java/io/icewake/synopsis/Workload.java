package io.icewake.synopsis;

import java.util.Arrays;
import java.util.SplittableRandom;

/** The shapes of stream that every synopsis is held to. */
public enum Workload {
  UNIFORM,
  /** Zipf with exponent 1.1: key 0 is the most frequent. */
  ZIPF,
  DISTINCT,
  /** Zipf, with another set of frequent keys in each quarter of the stream. */
  SHIFTING;

  /** Draws keys below {@code universe}, or below {@code length} if they are distinct. */
  public long[] keys(long seed, int length, int universe) {
    SplittableRandom random = new SplittableRandom(seed);
    double[] cumulative = new double[universe];
    for (int rank = 0; rank < universe; rank++) {
      cumulative[rank] = (rank == 0 ? 0 : cumulative[rank - 1]) + Math.pow(rank + 1, -1.1);
    }
    long[] keys = new long[length];
    for (int at = 0; at < length; at++) {
      keys[at] =
          switch (this) {
            case UNIFORM -> random.nextInt(universe);
            case DISTINCT -> at;
            case ZIPF -> rank(cumulative, random);
            case SHIFTING ->
                (rank(cumulative, random) + 4L * at / length * universe / 4) % universe;
          };
    }
    return keys;
  }

  private static int rank(double[] cumulative, SplittableRandom random) {
    int at = Arrays.binarySearch(cumulative, random.nextDouble(cumulative[cumulative.length - 1]));
    return at < 0 ? -at - 1 : at;
  }
}
