package io.icewake.config;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Conversions for {@link Setting#value}: durations, sizes, counts and switches. */
final class Quantities {
  private static final String NUMBER = "([0-9]{1,18}(?:\\.[0-9]{1,9})?|\\.[0-9]{1,9})";
  private static final Pattern DURATION_PART = Pattern.compile(NUMBER + "\\h*+([A-Za-z]++)\\h*+");
  private static final Pattern SIZE =
      Pattern.compile("(?i)" + NUMBER + "\\h*+(?:b|bytes?|([kmgt])i?b?)");
  private static final List<String> SIZE_UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB");
  private static final Pattern PERCENTAGE = Pattern.compile(NUMBER + "\\h*+%");
  private static final long LEAST_RATE = 16 << 10;
  private static final long MAX_SIZE = 64L << 40;

  private Quantities() {}

  /** The bounds are written as a user would write them, which is also how an error shows them. */
  static Function<String, Duration> duration(String least, String most) {
    return text -> {
      BigDecimal millis = millis(text);
      if (millis.compareTo(millis(least)) < 0 || millis.compareTo(millis(most)) > 0) {
        throw outOfRange(least, most);
      }
      return Duration.ofMillis(millis.longValue());
    };
  }

  static Function<String, Optional<Duration>> durationOrOff(String least, String most) {
    // A tool that rewrites YAML may turn off into false.
    return text ->
        text.matches("(?i)off|false|no|never")
            ? Optional.empty()
            : Optional.of(duration(least, most).apply(text));
  }

  /** Bytes for each second, or none for no limit. */
  static OptionalLong rate(String text) {
    if (text.equalsIgnoreCase("unlimited")) {
      return OptionalLong.empty();
    }
    String size = text.replaceFirst("(?i)\\h*+/\\h*+s(ec(ond)?)?$", "");
    if (!SIZE.matcher(size).matches()) {
      throw new InvalidValueException(
          "is not a rate.", "Write the size to read in each second, such as 50MiB, or unlimited.");
    }
    return OptionalLong.of(size(LEAST_RATE).apply(size));
  }

  /** As a fraction. */
  static double percentage(String text) {
    Matcher percent = PERCENTAGE.matcher(text);
    if (!percent.matches()) {
      throw new InvalidValueException("is not a percentage.", "Write a number and %, such as 2%.");
    }
    double fraction = new BigDecimal(percent.group(1)).movePointLeft(2).doubleValue();
    if (fraction < 0.0001 || fraction > 1) {
      throw outOfRange("0.01%", "100%");
    }
    return fraction;
  }

  static Function<String, Long> size(long least) {
    return text -> {
      Matcher size = SIZE.matcher(text);
      if (!size.matches()) {
        throw new InvalidValueException(
            "is not a size.", "Write a number and a unit, such as 256MiB or 1.5GiB.");
      }
      String prefix = size.group(2);
      int power = prefix == null ? 0 : 1 + "kmgt".indexOf(prefix.toLowerCase(Locale.ROOT));
      BigDecimal bytes = number(size.group(1)).multiply(BigDecimal.valueOf(1L << (10 * power)));
      if (bytes.doubleValue() < (double) least || bytes.doubleValue() > (double) MAX_SIZE) {
        throw outOfRange(describe(least), describe(MAX_SIZE));
      }
      return bytes.longValue();
    };
  }

  static Function<String, Integer> count(int least, int most) {
    return text -> {
      long count =
          text.matches("\\+?[0-9]{1,18}(\\.0)?") ? new BigDecimal(text).longValue() : least - 1L;
      if (count < least || count > most) {
        throw new InvalidValueException(
            "is not valid.",
            "Use a whole number from " + least + " to " + most + ", in digits only.");
      }
      return (int) count;
    };
  }

  static boolean flag(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on", "1" -> true;
      case "false", "no", "off", "0" -> false;
      default -> throw new InvalidValueException("is not a switch.", "Use true or false.");
    };
  }

  /** A size in the largest unit that leaves it exact or with four digits, rounded down. */
  static String describe(long bytes) {
    long amount = bytes;
    int unit = 0;
    while (unit < SIZE_UNITS.size() - 1
        && amount >= 1024
        && (amount % 1024 == 0 || amount > 9999)) {
      amount /= 1024;
      unit++;
    }
    return amount + SIZE_UNITS.get(unit);
  }

  private static BigDecimal millis(String text) {
    if (text.equals("0")) {
      return BigDecimal.ZERO;
    }
    if (text.regionMatches(true, 0, "P", 0, 1)) {
      try {
        return BigDecimal.valueOf(Duration.parse(text).toMillis());
      } catch (DateTimeParseException | ArithmeticException malformed) {
        throw notDuration();
      }
    }
    BigDecimal millis = BigDecimal.ZERO;
    Matcher part = DURATION_PART.matcher(text);
    for (int at = 0; at < text.length(); at = part.end()) {
      if (!part.region(at, text.length()).lookingAt()) {
        throw notDuration();
      }
      millis = millis.add(number(part.group(1)).multiply(BigDecimal.valueOf(unit(part.group(2)))));
    }
    return millis;
  }

  private static long unit(String unit) {
    if (unit.equals("M")) {
      throw new InvalidValueException("may mean minutes or months.", "Use min, or d for days.");
    }
    return switch (unit.toLowerCase(Locale.ROOT)) {
      case "ms", "millis", "millisecond", "milliseconds" -> 1;
      case "s", "sec", "secs", "second", "seconds" -> 1_000;
      case "m", "min", "mins", "minute", "minutes" -> 60_000;
      case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
      case "d", "day", "days" -> 86_400_000;
      case "w", "week", "weeks" -> 604_800_000;
      default -> throw notDuration();
    };
  }

  private static BigDecimal number(String text) {
    if (text.matches("[1-9][0-9]{0,2}\\.[0-9]{3}")) {
      throw new InvalidValueException(
          "has a dot that may mark thousands or a fraction.",
          "Use a whole number of a smaller unit.");
    }
    return new BigDecimal(text);
  }

  private static InvalidValueException notDuration() {
    return new InvalidValueException(
        "is not a duration.", "Write a number and a unit (ms, s, m, h, d), such as 10s or 1.5h.");
  }

  private static InvalidValueException outOfRange(String least, String most) {
    return new InvalidValueException("is out of range.", "Use " + least + " to " + most + ".");
  }
}
