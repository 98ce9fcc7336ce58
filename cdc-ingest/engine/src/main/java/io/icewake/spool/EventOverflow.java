package io.icewake.spool;

import static java.util.Objects.requireNonNull;

import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Batches of events that wait on disk for their table. One thread adds them, and another takes
 * them.
 */
public final class EventOverflow implements AutoCloseable {
  private final Function<String, LogPosition> positions;
  private @Nullable EventSpool spool;

  public EventOverflow(Function<String, LogPosition> positions) {
    this.positions = positions;
  }

  public synchronized boolean isEmpty() {
    return spool == null;
  }

  public synchronized void add(List<LogEvent> events) {
    spool = spool == null ? new EventSpool(positions) : spool;
    events.forEach(spool::add);
  }

  /** Removes the oldest events, of which there must be so many. */
  public synchronized List<LogEvent> take(int count) {
    EventSpool waiting = requireNonNull(spool);
    List<LogEvent> events = Stream.generate(waiting::take).limit(count).toList();
    if (waiting.isEmpty()) {
      close();
    }
    return events;
  }

  @Override
  public synchronized void close() {
    if (spool != null) {
      spool.close();
    }
    spool = null;
  }
}
