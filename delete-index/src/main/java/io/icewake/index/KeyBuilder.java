package io.icewake.index;

import com.dynatrace.hash4j.hashing.HashStream128;
import com.dynatrace.hash4j.hashing.HashValue128;
import com.dynatrace.hash4j.hashing.Hashing;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.security.SecureRandom;

/**
 * Turns values into a key: add each in a fixed order, call {@link #finish}, then read {@link #high}
 * and {@link #low}. A builder is reused from key to key by one thread. All builders of a process
 * agree.
 *
 * <p>Values are hashed with their type and length, so different lists of values have different
 * encodings. A key stays the same when a column is widened: int to long, float to double, or a
 * decimal to more digits.
 */
public final class KeyBuilder {
  private static final byte NULL = 0;
  private static final byte LONG = 1;
  private static final byte DOUBLE = 2;
  private static final byte DECIMAL = 3;
  private static final byte TEXT = 4;
  private static final byte BYTES = 5;
  private static final byte SIZE = 6;

  /** Unknown outside this process, so that nobody can prepare keys that collide. Tests fix it. */
  private static final long SEED = Long.getLong("icewake.key-seed", new SecureRandom().nextLong());

  private final boolean exact;
  private final HashStream128 stream = Hashing.xxh3_128(SEED).hashStream();
  private int integers;
  private long high;
  private long low;

  /** An {@link KeyKind#INTEGER} key takes exactly one {@link #addLong} and nothing else. */
  public KeyBuilder(KeyKind kind) {
    this.exact = kind == KeyKind.INTEGER;
  }

  /** Adds an int, a long, or what is stored as one: a boolean, a date, a timestamp. */
  public KeyBuilder addLong(long value) {
    if (exact) {
      integers++;
      low = value;
    } else {
      tagged(LONG).putLong(value);
    }
    return this;
  }

  /** Adds a float or a double. All NaNs are alike, and the two zeros differ. */
  public KeyBuilder addDouble(double value) {
    tagged(DOUBLE).putLong(Double.doubleToLongBits(value));
    return this;
  }

  /** Adds a decimal, which must have its column's scale: 1.0 and 1.00 differ. */
  public KeyBuilder addDecimal(BigDecimal value) {
    byte[] digits = value.unscaledValue().toByteArray();
    tagged(DECIMAL).putInt(value.scale()).putInt(digits.length).putBytes(digits);
    return this;
  }

  public KeyBuilder addString(CharSequence value) {
    tagged(TEXT).putInt(value.length()).putChars(value);
    return this;
  }

  public KeyBuilder addBytes(byte[] value) {
    return addBytes(value, 0, value.length);
  }

  /** Adds part of an array, like an array of those bytes. */
  public KeyBuilder addBytes(byte[] value, int offset, int length) {
    tagged(BYTES).putInt(length).putBytes(value, offset, length);
    return this;
  }

  /** Adds the remaining bytes, like an array of them, and leaves the buffer's position alone. */
  public KeyBuilder addBytes(ByteBuffer value) {
    tagged(BYTES).putInt(value.remaining());
    if (value.hasArray()) {
      stream.putBytes(value.array(), value.arrayOffset() + value.position(), value.remaining());
    } else {
      for (int at = value.position(); at < value.limit(); at++) {
        stream.putByte(value.get(at));
      }
    }
    return this;
  }

  public KeyBuilder addNull() {
    tagged(NULL);
    return this;
  }

  /** Starts a list or a map of this many elements, which the caller adds next. */
  public KeyBuilder addSize(int elements) {
    tagged(SIZE).putInt(elements);
    return this;
  }

  /** Ends the key. The next value that is added starts another. */
  public void finish() {
    if (exact) {
      int added = integers;
      integers = 0;
      if (added != 1) {
        throw new IllegalStateException("An INTEGER key has one value, not " + added);
      }
    } else {
      HashValue128 hash = stream.get();
      high = hash.getMostSignificantBits();
      low = hash.getLeastSignificantBits();
      stream.reset();
    }
  }

  public long high() {
    return high;
  }

  public long low() {
    return low;
  }

  private HashStream128 tagged(byte type) {
    if (exact) {
      throw new IllegalStateException("An INTEGER key takes only addLong: use a HASHED key");
    }
    return stream.putByte(type);
  }
}
