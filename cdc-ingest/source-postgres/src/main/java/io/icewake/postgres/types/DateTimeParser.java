package io.icewake.postgres.types;

import java.time.LocalDate;

/**
 * Reads dates and timestamps in the ISO style: {@code 2024-03-31 02:30:00.5+00}, with a year of
 * four digits or more, and {@code BC} at the very end. Both sides use the proleptic Gregorian
 * calendar.
 */
final class DateTimeParser {
  private static final long MICROS_PER_SECOND = 1_000_000;
  private static final long MICROS_PER_DAY = 86_400 * MICROS_PER_SECOND;
  private static final long DAYS_PER_CYCLE = 146_097;
  private static final long FIRST_OF_MARCH_0000 = LocalDate.of(0, 3, 1).toEpochDay();
  private static final int FIRST_DAY = (int) LocalDate.of(1, 1, 1).toEpochDay();
  private static final int LAST_DAY = (int) LocalDate.of(9999, 12, 31).toEpochDay();
  private static final long FIRST_MICROS = FIRST_DAY * MICROS_PER_DAY;
  private static final long LAST_MICROS = (LAST_DAY + 1) * MICROS_PER_DAY - 1;

  private DateTimeParser() {}

  /** Whether some {@link #days} or {@link #micros} are what an infinity is clamped to. */
  static boolean isLimit(Object value) {
    return value instanceof Integer day
        ? day == FIRST_DAY || day == LAST_DAY
        : value instanceof Long micros && (micros == FIRST_MICROS || micros == LAST_MICROS);
  }

  static boolean isBetweenLimits(Object value) {
    return value instanceof Integer day
        ? day > FIRST_DAY && day < LAST_DAY
        : value instanceof Long micros && micros > FIRST_MICROS && micros < LAST_MICROS;
  }

  static int days(byte[] text, int from, int to, boolean clamp) {
    if (isInfinite(text, to, clamp)) {
      return text[from] == '-' ? FIRST_DAY : LAST_DAY;
    }
    return Math.toIntExact(epochDay(text, from, yearEnd(text, from), to));
  }

  static long micros(byte[] text, int from, int to, boolean clamp) {
    if (isInfinite(text, to, clamp)) {
      return text[from] == '-' ? FIRST_MICROS : LAST_MICROS;
    }
    int yearEnd = yearEnd(text, from);
    int at = yearEnd + "-MM-DD ".length();
    long seconds = pair(text, at) * 3600L + pair(text, at + 3) * 60L + pair(text, at + 6);
    long micros = seconds * MICROS_PER_SECOND;
    at += "hh:mm:ss".length();
    if (at < to && text[at] == '.') {
      at++;
      for (int unit = 100_000; at < to && text[at] >= '0'; unit /= 10) {
        micros += (long) NumberParser.digit(text[at++]) * unit;
      }
    }
    if (at < to && text[at] != ' ') {
      micros -= offsetSeconds(text, at, to) * MICROS_PER_SECOND;
    }
    try {
      long day = epochDay(text, from, yearEnd, to);
      return Math.addExact(Math.multiplyExact(day, MICROS_PER_DAY), micros);
    } catch (ArithmeticException e) {
      throw new UnfitValueException("a timestamp cannot hold a time after January 294247");
    }
  }

  private static boolean isInfinite(byte[] text, int to, boolean clamp) {
    boolean infinite = text[to - 1] == 'y';
    if (infinite && !clamp) {
      throw new UnfitValueException("the date or time is infinite");
    }
    return infinite;
  }

  private static int yearEnd(byte[] text, int from) {
    int end = from + 4;
    while (text[end] != '-') {
      end++;
    }
    return end;
  }

  /** Counts years from March, so that a leap day is a year's last, and in cycles of 400. */
  private static long epochDay(byte[] text, int from, int yearEnd, int to) {
    int written = (int) NumberParser.integer(text, from, yearEnd);
    int month = pair(text, yearEnd + 1);
    boolean beforeChrist = text[to - 1] == 'C';
    int year = (beforeChrist ? 1 - written : written) - (month < 3 ? 1 : 0);
    int cycle = Math.floorDiv(year, 400);
    int ofCycle = year - 400 * cycle;
    int ofYear = (153 * (month < 3 ? month + 9 : month - 3) + 2) / 5 + pair(text, yearEnd + 4) - 1;
    int days = 365 * ofCycle + ofCycle / 4 - ofCycle / 100 + ofYear;
    return cycle * DAYS_PER_CYCLE + days + FIRST_OF_MARCH_0000;
  }

  private static int offsetSeconds(byte[] text, int sign, int to) {
    int seconds = pair(text, sign + 1) * 3600;
    for (int at = sign + 3, unit = 60; at < to && text[at] == ':'; at += 3, unit /= 60) {
      seconds += pair(text, at + 1) * unit;
    }
    return text[sign] == '-' ? -seconds : seconds;
  }

  private static int pair(byte[] text, int at) {
    return NumberParser.digit(text[at]) * 10 + NumberParser.digit(text[at + 1]);
  }
}
