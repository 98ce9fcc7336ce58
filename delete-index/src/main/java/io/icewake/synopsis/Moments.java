package io.icewake.synopsis;

/**
 * The count, mean and variance of a stream of numbers, by Welford's method.
 *
 * <p>The only error is rounding. After n additions, the variance's relative error is of the order
 * of n × 2<sup>-53</sup> × √(1 + mean² / variance). A removal keeps the absolute error made so far,
 * so removing values that dwarf the rest leaves few good digits.
 */
public final class Moments {
  private long count;
  private double mean;
  private double squaredDeviations;

  public void add(double value) {
    requireFinite(value);
    double distance = value - mean;
    count++;
    mean += distance / count;
    squaredDeviations += distance * (value - mean);
  }

  /** Takes back a value that was added. */
  public void remove(double value) {
    requireFinite(value);
    if (count == 0) {
      throw new IllegalStateException("Cannot remove " + value + ": no value is left");
    }
    count--;
    if (count == 0) {
      mean = 0;
      squaredDeviations = 0;
      return;
    }
    double distance = value - mean;
    mean -= distance / count;
    squaredDeviations = Math.max(0, squaredDeviations - distance * (value - mean));
  }

  /** Adds all the values that the other has seen. */
  public void merge(Moments other) {
    if (other.count == 0) {
      return;
    }
    double distance = other.mean - mean;
    double share = (double) other.count / (count + other.count);
    squaredDeviations += other.squaredDeviations + distance * distance * count * share;
    mean += distance * share;
    count += other.count;
  }

  public long count() {
    return count;
  }

  /** Returns the mean, or 0 of no values. */
  public double mean() {
    return mean;
  }

  /** Returns the population variance, or 0 of no values. */
  public double variance() {
    return count == 0 ? 0 : squaredDeviations / count;
  }

  public double standardDeviation() {
    return Math.sqrt(variance());
  }

  private static void requireFinite(double value) {
    if (!Double.isFinite(value)) {
      throw new IllegalArgumentException("Not a finite number: " + value);
    }
  }
}
