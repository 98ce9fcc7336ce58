package io.icewake.it.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.text.NumberFormat;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/** The little arithmetic that the parts share. */
final class Numbers {
  private Numbers() {}

  static <T> double median(List<T> runs, ToDoubleFunction<T> figure) {
    double[] sorted = runs.stream().mapToDouble(figure).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }

  static double median(List<Double> runs) {
    return median(runs, Double::doubleValue);
  }

  static double secondsSince(long nanos) {
    return (System.nanoTime() - nanos) / 1e9;
  }

  /** Four significant digits, or nothing for a figure that was not measured. */
  static String text(double value) {
    if (!Double.isFinite(value)) {
      return "";
    }
    NumberFormat format = NumberFormat.getInstance(Locale.US);
    format.setMaximumFractionDigits(4);
    return format.format(new BigDecimal(value).round(new MathContext(4)));
  }
}
