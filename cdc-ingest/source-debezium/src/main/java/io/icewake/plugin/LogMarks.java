package io.icewake.plugin;

import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.function.Predicate;

/**
 * Places in a database's log that the connector has yet to reach. Each database has positions of
 * its own kind, so the marks are numbered, and those numbers are the watermarks.
 */
final class LogMarks {
  private final Queue<Predicate<Map<String, ?>>> pending = new ArrayDeque<>();
  private long reached;

  /** Takes a {@link io.icewake.plugin.database.DatabaseQueries#mark}, and gives its number. */
  synchronized long add(Predicate<Map<String, ?>> mark) {
    pending.add(mark);
    return reached + pending.size();
  }

  /** The last number that is covered, now that the connector has sent all up to an offset. */
  synchronized long reachedAt(Map<String, ?> offset) {
    while (!pending.isEmpty() && pending.element().test(offset)) {
      pending.remove();
      reached++;
    }
    return reached;
  }
}
