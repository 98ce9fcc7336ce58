package io.icewake.simulation;

import io.icewake.source.Position;

/** A position in the simulated log. */
record Lsn(long value) implements Position {
  static long of(Position position) {
    return ((Lsn) position).value;
  }

  @Override
  public String text() {
    return Long.toString(value);
  }

  @Override
  public int compareTo(Position other) {
    return Long.compare(value, of(other));
  }
}
