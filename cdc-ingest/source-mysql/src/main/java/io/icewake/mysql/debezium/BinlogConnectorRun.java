package io.icewake.mysql.debezium;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;

import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.embedded.EmbeddedConnector;
import io.icewake.failure.OutageException;
import io.icewake.mysql.binlog.RowsEventLocation;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.debezium.RowsEventQueue.Place;
import io.icewake.mysql.position.BinlogPosition;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** One run of the engine, whose records it groups by their rows events. Any thread may close it. */
final class BinlogConnectorRun implements AutoCloseable {
  private static final Duration WAIT = Duration.ofMillis(100);
  private static final Duration LONGEST_SILENCE = Duration.ofMinutes(2);

  private final BinlogConnectorSettings settings;
  private final RowsEventQueue events = new RowsEventQueue();
  private final Queue<SourceRecord> records = new ArrayDeque<>();
  private final BinlogClientTap tap;
  private final EmbeddedConnector engine;

  /** The records of one rows event, in order. */
  record EventRecords(RowsEventLocation.Stamp stamp, List<Struct> envelopes) {}

  /** Starts after a transaction's GTID event. */
  BinlogConnectorRun(
      BinlogConnectorSettings settings, CapturedTables tables, BinlogPosition transaction) {
    this.settings = settings;
    tap = new BinlogClientTap(settings.tls(), tables, transaction, events);
    long serverId = BinlogConnectorSettings.newServerId();
    engine =
        EmbeddedConnector.start(
            settings.engine(serverId),
            BinlogConnectorSettings.offset(serverId, transaction),
            new ConnectorSchemaHistory(),
            tap);
  }

  /**
   * Waits for the connector to get to an event, and drops the records before it.
   *
   * @return empty if the connector has passed the event and has no records of it now
   */
  Optional<EventRecords> recordsOf(RowsEventLocation event) {
    Place wanted = Place.of(event.transaction(), event.number());
    long since = System.nanoTime();
    while (true) {
      boolean passed = events.awaitAny(wanted, WAIT);
      RowsEventQueue.Announced next = events.takeUpTo(wanted);
      if (next != null) {
        List<Struct> envelopes = take(next.rows());
        if (next.place().equals(wanted)) {
          return Optional.of(new EventRecords(next.stamp(), envelopes));
        }
      } else if (passed) {
        return Optional.empty();
      } else {
        requireAlive(since);
        // The engine reports its failure only to a poll.
        records.addAll(engine.poll(Duration.ZERO));
      }
    }
  }

  /** Whether the server has begun to send it the binlog. */
  boolean hasConnected() {
    return tap.hasConnected();
  }

  @Override
  public void close() {
    tap.close();
    engine.close();
  }

  private List<Struct> take(int count) {
    List<Struct> envelopes = new ArrayList<>(count);
    while (envelopes.size() < count) {
      long since = System.nanoTime();
      while (records.isEmpty() && !records.addAll(engine.poll(WAIT))) {
        requireAlive(since);
      }
      envelopes.add((Struct) records.remove().value());
    }
    return envelopes;
  }

  private void requireAlive(long waitingSince) {
    Throwable failure = tap.failure();
    if (failure != null) {
      throw settings.failures().classify(failure, true);
    }
    long now = System.nanoTime();
    if (Math.min(now - waitingSince, now - tap.lastEventNanos()) > LONGEST_SILENCE.toNanos()) {
      throw new OutageException(SOURCE_UNAVAILABLE, "The connector has fallen silent.", "");
    }
  }
}
