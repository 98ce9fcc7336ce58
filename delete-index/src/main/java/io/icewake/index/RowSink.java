package io.icewake.index;

/** Receives the rows that an eviction drops. */
@FunctionalInterface
interface RowSink {
  void accept(long high, long low, long place);
}
