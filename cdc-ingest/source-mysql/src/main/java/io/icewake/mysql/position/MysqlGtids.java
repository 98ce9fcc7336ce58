package io.icewake.mysql.position;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A GTID set: ranges of transaction numbers for each server and tag. */
public final class MysqlGtids implements Gtids {
  /** Sorted. */
  private final String[] origins;

  /** For each origin, the first and last number of each range, ascending and not touching. */
  private final long[][] ranges;

  private final long count;

  private MysqlGtids(String[] origins, long[][] ranges, long count) {
    this.origins = origins;
    this.ranges = ranges;
    this.count = count;
  }

  /** Reads a set as the server prints it. */
  public static MysqlGtids parse(String text) {
    MysqlGtids set = new MysqlGtids(new String[0], new long[0][], 0);
    for (String member : text.replaceAll("\\s", "").toLowerCase(Locale.ROOT).split(",", -1)) {
      String[] parts = member.split(":", -1);
      String origin = parts[0];
      for (int i = 1; i < parts.length; i++) {
        if (Character.isDigit(parts[i].charAt(0))) {
          String[] ends = parts[i].split("-", 2);
          set = set.plus(origin, Long.parseLong(ends[0]), Long.parseLong(ends[ends.length - 1]));
        } else {
          origin = parts[0] + ":" + parts[i];
        }
      }
    }
    return set;
  }

  @Override
  public long count() {
    return count;
  }

  @Override
  public boolean has(Gtid transaction) {
    return has(transaction.origin(), transaction.number(), transaction.number());
  }

  @Override
  public boolean covers(Gtids others) {
    MysqlGtids other = (MysqlGtids) others;
    for (int i = 0; i < other.origins.length; i++) {
      for (int at = 0; at < other.ranges[i].length; at += 2) {
        if (!has(other.origins[i], other.ranges[i][at], other.ranges[i][at + 1])) {
          return false;
        }
      }
    }
    return true;
  }

  @Override
  public MysqlGtids plus(Gtid transaction) {
    return plus(transaction.origin(), transaction.number(), transaction.number());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof MysqlGtids that
        && Arrays.equals(origins, that.origins)
        && Arrays.deepEquals(ranges, that.ranges);
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(ranges);
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < origins.length; i++) {
      text.append(i == 0 ? "" : ",").append(origins[i]);
      for (int at = 0; at < ranges[i].length; at += 2) {
        text.append(':').append(ranges[i][at]).append('-').append(ranges[i][at + 1]);
      }
    }
    return text.toString();
  }

  private boolean has(String origin, long first, long last) {
    int index = Arrays.binarySearch(origins, origin);
    for (int at = 0; index >= 0 && at < ranges[index].length; at += 2) {
      if (ranges[index][at] <= first && last <= ranges[index][at + 1]) {
        return true;
      }
    }
    return false;
  }

  private MysqlGtids plus(String origin, long first, long last) {
    int index = Arrays.binarySearch(origins, origin);
    if (index < 0) {
      return withOrigin(origin, -index - 1).plus(origin, first, last);
    }
    long[][] next = ranges.clone();
    next[index] = merged(ranges[index], first, last);
    return new MysqlGtids(origins, next, count + size(next[index]) - size(ranges[index]));
  }

  private MysqlGtids withOrigin(String origin, int index) {
    List<String> moreOrigins = new ArrayList<>(Arrays.asList(origins));
    List<long[]> moreRanges = new ArrayList<>(Arrays.asList(ranges));
    moreOrigins.add(index, origin);
    moreRanges.add(index, new long[0]);
    return new MysqlGtids(
        moreOrigins.toArray(String[]::new), moreRanges.toArray(long[][]::new), count);
  }

  private static long[] merged(long[] ranges, long first, long last) {
    int from = 0;
    while (from < ranges.length && ranges[from + 1] < first - 1) {
      from += 2;
    }
    int until = from;
    while (until < ranges.length && ranges[until] - 1 <= last) {
      until += 2;
    }
    long[] next = Arrays.copyOf(ranges, ranges.length - (until - from) + 2);
    next[from] = until > from ? Math.min(first, ranges[from]) : first;
    next[from + 1] = until > from ? Math.max(last, ranges[until - 1]) : last;
    System.arraycopy(ranges, until, next, from + 2, ranges.length - until);
    return next;
  }

  private static long size(long[] ranges) {
    long size = 0;
    for (int at = 0; at < ranges.length; at += 2) {
      size += ranges[at + 1] - ranges[at] + 1;
    }
    return size;
  }
}
