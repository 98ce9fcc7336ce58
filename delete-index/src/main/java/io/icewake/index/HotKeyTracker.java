package io.icewake.index;

import io.icewake.index.IndexOptions.Mode;
import io.icewake.synopsis.LossyCounter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Which of a table's keys change often, and labels for the few that change most. */
final class HotKeyTracker {
  private record Label(long high, long low, String text) {}

  private static final int MIN_WINDOW = 16;
  private static final int SMALL_WINDOW = 128;
  private static final int MAX_WINDOW = 1 << 15;
  private static final int WINDOWS_BEFORE_AGEING = 32;
  private static final int MIN_HOT_COUNT = 3;
  private static final int MAX_LABELS = 12;
  private static final int MAX_LABEL_LENGTH = 64;
  private static final int LABEL_BYTES = 88 + 2 * MAX_LABEL_LENGTH;

  private final Mode mode;
  private final List<Label> labels = new ArrayList<>(0);
  private @Nullable LossyCounter counter;

  HotKeyTracker(Mode mode) {
    this.mode = mode;
  }

  /**
   * Returns the window for a table with this much memory, or 0 for none. It costs at most a byte a
   * row and a 64th of the memory, which the index would miss, or an eighth of very little.
   */
  int suitableWindow(long allowance, long rows) {
    long bytes = Math.max(allowance / 64, Math.min(allowance / 8, bytes(SMALL_WINDOW)));
    long wanted =
        mode == Mode.TINY ? MIN_WINDOW : Math.min(MAX_WINDOW, Math.max(SMALL_WINDOW, rows / 64));
    int window = mode == Mode.OFF ? 0 : Integer.highestOneBit((int) wanted);
    while (window > 0 && bytes(window) > bytes) {
      window = window == MIN_WINDOW ? 0 : window / 2;
    }
    return window;
  }

  int window() {
    return counter == null ? 0 : counter.window();
  }

  void resize(int window) {
    LossyCounter old = counter;
    counter = window == 0 ? null : new LossyCounter(window);
    if (counter != null && old != null) {
      counter.merge(old);
    }
    while (labels.size() > maxLabels(window)) {
      labels.remove(coldestLabel());
    }
  }

  /** Counts a change, and tells whether the key now deserves a label that it lacks. */
  boolean add(long high, long low) {
    if (counter == null) {
      return false;
    }
    long count = counter.add(high, low);
    if (counter.error() >= WINDOWS_BEFORE_AGEING) {
      counter.age();
    }
    // Comparing with the labelled keys at every change would slow the hottest path.
    if (count < hotCount(counter) || (count > 16 && count % 16 != 0) || label(high, low) != null) {
      return false;
    }
    return labels.size() < maxLabels(window()) || count > atLeast(coldestLabel());
  }

  void label(long high, long low, String text) {
    if (counter == null || label(high, low) != null) {
      return;
    }
    if (labels.size() == maxLabels(window())) {
      labels.remove(coldestLabel());
    }
    int end = Math.min(text.length(), MAX_LABEL_LENGTH);
    boolean cutsPair = end < text.length() && Character.isLowSurrogate(text.charAt(end));
    labels.add(new Label(high, low, text.substring(0, cutsPair ? end - 1 : end)));
  }

  void forget(long high, long low) {
    if (counter != null) {
      counter.forget(high, low);
    }
    labels.remove(label(high, low));
  }

  boolean isHot(long high, long low) {
    return mode == Mode.SATURATED
        || (counter != null && counter.atLeast(high, low) >= hotCount(counter));
  }

  KeySet hotKeys() {
    if (counter == null) {
      return (high, low) -> mode == Mode.SATURATED;
    }
    LossyCounter copy = new LossyCounter(counter.window());
    copy.merge(counter);
    long least = mode == Mode.SATURATED ? 0 : hotCount(counter);
    return (high, low) -> copy.atLeast(high, low) >= least;
  }

  List<HotKey> hottest(int limit) {
    if (counter == null) {
      return List.of();
    }
    return counter.entries(hotCount(counter)).stream()
        .sorted(Comparator.comparingLong(LossyCounter.Entry::atLeast).reversed())
        .limit(limit)
        .map(entry -> new HotKey(name(entry.high(), entry.low()), entry.atLeast(), entry.atMost()))
        .toList();
  }

  long bytes() {
    return bytes(window());
  }

  static long bytes(int window) {
    return window == 0 ? 0 : LossyCounter.bytes(window) + (long) maxLabels(window) * LABEL_BYTES;
  }

  private static int maxLabels(int window) {
    return Math.min(MAX_LABELS, window / 4);
  }

  /** A hot key certainly changed more than once in two windows, and more than by chance twice. */
  private static long hotCount(LossyCounter counter) {
    return Math.max(MIN_HOT_COUNT, counter.error() / 2 + 1);
  }

  private String name(long high, long low) {
    Label label = label(high, low);
    if (label != null) {
      return label.text();
    }
    return high == 0 ? Long.toString(low) : "#" + HexFormat.of().toHexDigits(high);
  }

  private @Nullable Label label(long high, long low) {
    for (int at = 0; at < labels.size(); at++) {
      Label label = labels.get(at);
      if (label.low() == low && label.high() == high) {
        return label;
      }
    }
    return null;
  }

  private Label coldestLabel() {
    return Collections.min(labels, Comparator.comparingLong(this::atLeast));
  }

  private long atLeast(Label label) {
    return counter == null ? 0 : counter.atLeast(label.high(), label.low());
  }
}
