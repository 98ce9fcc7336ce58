package io.icewake.monitor;

import io.icewake.status.StatusReport;
import io.icewake.status.TableStatus;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The recent lag and rate of each table and of all together, in 3 KiB for each table. */
public final class LagHistory {
  static final int POINTS = 360;

  private final long[] times = new long[POINTS];
  private final Series total = new Series();
  private final Map<String, Series> tables = new HashMap<>();
  private final Duration spacing;
  private long count;

  /**
   * A point of a chart.
   *
   * @param time in milliseconds since 1970
   * @param lag in seconds; null while nothing was streaming
   */
  public record Point(long time, @Nullable Float lag, @Nullable Float rate) {}

  private static final class Series {
    final float[] lag = new float[POINTS];
    final float[] rate = new float[POINTS];

    Series() {
      Arrays.fill(lag, Float.NaN);
      Arrays.fill(rate, Float.NaN);
    }

    void put(int slot, boolean fresh, double newLag, double newRate) {
      double measured = Double.isNaN(newLag) ? Double.NaN : newRate;
      lag[slot] = (float) (fresh ? newLag : peak(lag[slot], newLag));
      rate[slot] = (float) (fresh ? measured : peak(rate[slot], measured));
    }
  }

  LagHistory(Duration spacing) {
    this.spacing = spacing;
  }

  /** Begins a point if the last one is old enough, and otherwise raises that one's peaks. */
  synchronized void add(StatusReport report) {
    long now = report.time().toEpochMilli();
    boolean fresh = count == 0 || Math.abs(now - times[slot(count - 1)]) >= spacing.toMillis();
    if (fresh) {
      times[slot(count++)] = now;
    }
    int slot = slot(count - 1);
    Set<String> present = new HashSet<>();
    double worst = Double.NaN;
    double sum = 0;
    for (TableStatus table : report.tables()) {
      present.add(table.table());
      double lag = table.lag() == null ? Double.NaN : table.lag().seconds();
      Series series = tables.computeIfAbsent(table.table(), name -> new Series());
      series.put(slot, fresh, lag, table.changesPerSecond());
      worst = peak(worst, lag);
      sum += table.changesPerSecond();
    }
    total.put(slot, fresh, worst, sum);
    tables.keySet().retainAll(present);
  }

  /** The points of one table, or the worst lag and whole rate of all. The oldest comes first. */
  public synchronized List<Point> points(Optional<String> table) {
    Series series = table.isPresent() ? tables.get(table.get()) : total;
    if (series == null) {
      return List.of();
    }
    return LongStream.range(Math.max(0, count - POINTS), count)
        .mapToInt(LagHistory::slot)
        .mapToObj(at -> new Point(times[at], known(series.lag[at]), known(series.rate[at])))
        .toList();
  }

  private static double peak(double one, double other) {
    return Double.isNaN(one) || other > one ? other : one;
  }

  private static @Nullable Float known(float value) {
    return Float.isNaN(value) ? null : Float.valueOf(value);
  }

  private static int slot(long point) {
    return (int) (point % POINTS);
  }
}
