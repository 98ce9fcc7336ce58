package io.icewake.it.bench;

import java.util.Arrays;
import java.util.SplittableRandom;

/** Draws row numbers by Zipf's law with exponent 1.1. The popular ones lie all over the table. */
final class Zipf {
  /** A prime above any number of rows, so multiplying by it permutes them. */
  private static final long STRIDE = 2_654_435_761L;

  private final double[] cumulative;
  private final SplittableRandom random = new SplittableRandom(1);

  Zipf(int rows) {
    cumulative = new double[rows];
    double sum = 0;
    for (int rank = 0; rank < rows; rank++) {
      sum += Math.pow(rank + 1, -1.1);
      cumulative[rank] = sum;
    }
  }

  int next() {
    int found =
        Arrays.binarySearch(cumulative, random.nextDouble(cumulative[cumulative.length - 1]));
    return (int) ((found < 0 ? -found : found + 1) * STRIDE % cumulative.length);
  }
}
