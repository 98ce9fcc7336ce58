package io.icewake.postgres.types;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.util.OptionalInt;

/**
 * What the values of an unconstrained {@code numeric} need of a decimal. A count stops at one more
 * than any decimal has, and NaN and the infinities count as that many.
 *
 * @param integer the most digits before the point
 * @param fraction the most digits after it, without trailing zeros
 * @param padded whether any value has such zeros, which a decimal does not remember
 */
@JsonFormat(shape = JsonFormat.Shape.ARRAY)
@JsonPropertyOrder({"integer", "fraction", "padded"})
public record NumericDigits(int integer, int fraction, boolean padded) {
  public static final NumericDigits NONE = new NumericDigits(0, 0, false);

  /** Holds the quotients that PostgreSQL gives, such as 1 / 3.0, and 18 digits before the point. */
  static final int USUAL_SCALE = 20;

  private static final int TOO_MANY = PgType.MAX_PRECISION + 1;

  public NumericDigits {
    integer = Math.min(integer, TOO_MANY);
    fraction = Math.min(fraction, TOO_MANY);
  }

  /** Measures a number or an array of numbers, as PostgreSQL prints them. */
  public static NumericDigits of(String text) {
    int integer = 0;
    int fraction = 0;
    boolean padded = false;
    // An array may begin with its bounds.
    for (int at = text.indexOf('=') + 1; at < text.length(); at++) {
      int start = at;
      at = endOfDigits(text, at);
      if (at > start && text.charAt(start) != '0') {
        integer = Math.max(integer, at - start);
      }
      char next = at < text.length() ? text.charAt(at) : ',';
      if (next == '.') {
        int point = at;
        at = endOfDigits(text, at + 1);
        int last = at - 1;
        while (text.charAt(last) == '0') {
          last--;
          padded = true;
        }
        fraction = Math.max(fraction, last - point);
      } else if (next == 'a' || next == 'I') {
        integer = TOO_MANY;
      }
    }
    return new NumericDigits(integer, fraction, padded);
  }

  public NumericDigits and(NumericDigits other) {
    return new NumericDigits(
        Math.max(integer, other.integer),
        Math.max(fraction, other.fraction),
        padded || other.padded);
  }

  public boolean fit(int scale) {
    return fraction <= scale && integer <= PgType.MAX_PRECISION - scale;
  }

  /**
   * The scale of a decimal that holds them, if any does. Past the usual one, the spare digits are
   * shared between both sides, so that each change halves them and few can follow.
   */
  public OptionalInt scale() {
    int spare = PgType.MAX_PRECISION - integer - fraction;
    if (spare < 0) {
      return OptionalInt.empty();
    }
    return OptionalInt.of(fit(USUAL_SCALE) ? USUAL_SCALE : fraction + spare / 2);
  }

  private static int endOfDigits(String text, int from) {
    int at = from;
    while (at < text.length() && text.charAt(at) >= '0' && text.charAt(at) <= '9') {
      at++;
    }
    return at;
  }
}
