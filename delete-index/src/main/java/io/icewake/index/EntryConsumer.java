package io.icewake.index;

/** Receives the rows that an eviction drops. */
@FunctionalInterface
interface EntryConsumer {
  void accept(long high, long low, long place);
}
