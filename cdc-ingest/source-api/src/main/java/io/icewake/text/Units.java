package io.icewake.text;

import java.util.List;
import java.util.Locale;

/** Formats figures for reports, the same in every locale. */
public final class Units {
  private static final List<String> SIZES = List.of("KiB", "MiB", "GiB", "TiB", "PiB", "EiB");

  private Units() {}

  public static String number(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }

  /** A count with its noun, which must form its plural with an s. */
  public static String count(long count, String noun) {
    return number(count) + " " + noun + (count == 1 ? "" : "s");
  }

  public static String bytes(long bytes) {
    if (bytes < 1024) {
      return bytes + " B";
    }
    int power = (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    return decimal(bytes / Math.pow(1024, power)) + " " + SIZES.get(power - 1);
  }

  public static String seconds(double seconds) {
    if (seconds < 120) {
      return decimal(Math.max(0, seconds)) + " s";
    }
    long minutes = (long) (seconds / 60);
    if (minutes < 120) {
      return minutes + " min";
    }
    return minutes < 48 * 60 ? minutes / 60 + " h" : minutes / (24 * 60) + " days";
  }

  /** Rounds down, so that 100% means all. */
  public static String percent(double share) {
    return (long) (share * 100 + 1e-9) + "%";
  }

  /** With tenths only where they matter. */
  public static String decimal(double value) {
    return String.format(Locale.ROOT, value < 10 ? "%.1f" : "%,.0f", value);
  }
}
