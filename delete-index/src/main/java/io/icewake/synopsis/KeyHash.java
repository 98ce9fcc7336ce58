package io.icewake.synopsis;

/** Spreads a key of two longs over 64 bits, so that consecutive keys look unrelated. */
public final class KeyHash {
  private KeyHash() {}

  public static long of(long high, long low) {
    long hash = (low + high * 0xD1342543DE82EF95L + 1) * 0x9E3779B97F4A7C15L;
    hash = (hash ^ (hash >>> 30)) * 0xBF58476D1CE4E5B9L;
    hash = (hash ^ (hash >>> 27)) * 0x94D049BB133111EBL;
    return hash ^ (hash >>> 31);
  }

  /** Maps 32 bits of a hash evenly and in order to the numbers below {@code size}. */
  public static int scale(int bits, int size) {
    return (int) ((Integer.toUnsignedLong(bits) * size) >>> Integer.SIZE);
  }
}
