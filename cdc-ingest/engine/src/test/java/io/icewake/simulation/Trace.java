package io.icewake.simulation;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What happened in one run, in order, and the first guarantee that it broke. */
final class Trace {
  private static final int LINES_SHOWN = 40;

  private final List<String> lines = new ArrayList<>();
  private final Map<Enum<?>, Integer> counts = new HashMap<>();
  private final Consumer<String> echo;
  private AssertionError violation;

  Trace(Consumer<String> echo) {
    this.echo = echo;
  }

  void note(String line) {
    lines.add(line);
    echo.accept(line);
  }

  void note(Enum<?> happening, Object detail) {
    count(happening);
    note(happening + " " + detail);
  }

  void count(Enum<?> happening) {
    counts.merge(happening, 1, Integer::sum);
  }

  /** Kept and not thrown, since the code under test might catch it. */
  synchronized void violate(String what, Throwable cause) {
    if (violation == null) {
      List<String> last = lines.subList(Math.max(0, lines.size() - LINES_SHOWN), lines.size());
      violation = new AssertionError(what + "\n  " + String.join("\n  ", last), cause);
    }
  }

  void require(boolean holds, Supplier<String> otherwise) {
    if (!holds) {
      violate(otherwise.get(), null);
    }
  }

  synchronized Optional<AssertionError> violation() {
    return Optional.ofNullable(violation);
  }

  List<String> lines() {
    return lines;
  }

  Map<Enum<?>, Integer> counts() {
    return counts;
  }
}
