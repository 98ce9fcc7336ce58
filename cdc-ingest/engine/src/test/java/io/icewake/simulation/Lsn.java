package io.icewake.simulation;

import io.icewake.source.LogPosition;

/** A position in the simulated log. */
record Lsn(long value) implements LogPosition {
  static long of(LogPosition position) {
    return ((Lsn) position).value;
  }

  @Override
  public String text() {
    return Long.toString(value);
  }

  @Override
  public int compareTo(LogPosition other) {
    return Long.compare(value, of(other));
  }
}
