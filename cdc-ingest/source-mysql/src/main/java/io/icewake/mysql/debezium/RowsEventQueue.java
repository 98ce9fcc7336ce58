package io.icewake.mysql.debezium;

import io.icewake.mysql.binlog.RowsEventLocation;
import io.icewake.mysql.position.BinlogPosition;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The rows events whose records the connector is about to send, and how far it has read. Each has a
 * record or more, so the connector's own queue bounds this one.
 */
final class RowsEventQueue {
  private final Queue<Announced> announced = new ArrayDeque<>();

  /** No event before it is still to be announced. */
  private Place reached = new Place(0, 0, 0);

  /** A {@link RowsEventLocation}, in the binlog's order. */
  record Place(long file, long transaction, int number) implements Comparable<Place> {
    private static final Comparator<Place> ORDER =
        Comparator.comparingLong(Place::file)
            .thenComparingLong(Place::transaction)
            .thenComparingInt(Place::number);

    static Place of(BinlogPosition transaction, int number) {
      return new Place(BinlogPosition.number(transaction.file()), transaction.offset(), number);
    }

    Place withNumber(int other) {
      return new Place(file, transaction, other);
    }

    @Override
    public int compareTo(Place other) {
      return ORDER.compare(this, other);
    }
  }

  record Announced(Place place, RowsEventLocation.Stamp stamp, int rows) {}

  synchronized void add(Announced event) {
    announced.add(event);
    notifyAll();
  }

  synchronized void reach(Place place) {
    reached = place;
    notifyAll();
  }

  /** Waits until any event is announced or the wanted one is passed, and says if it is passed. */
  synchronized boolean awaitAny(Place wanted, Duration wait) {
    try {
      if (announced.isEmpty() && reached.compareTo(wanted) <= 0) {
        TimeUnit.NANOSECONDS.timedWait(this, wait.toNanos());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException();
    }
    return reached.compareTo(wanted) > 0;
  }

  /** Takes the first event, unless it comes after the wanted one. */
  synchronized @Nullable Announced takeUpTo(Place wanted) {
    Announced first = announced.peek();
    return first == null || first.place().compareTo(wanted) > 0 ? null : announced.remove();
  }
}
