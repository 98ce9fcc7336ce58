package io.icewake.index;

/** Some keys, each as two longs. It never changes, and any thread may use it. */
@FunctionalInterface
public interface KeySet {
  boolean contains(long high, long low);
}
