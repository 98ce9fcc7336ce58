package io.icewake.mysql.debezium;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.event.DeleteRowsEventData;
import com.github.shyiko.mysql.binlog.event.Event;
import com.github.shyiko.mysql.binlog.event.EventData;
import com.github.shyiko.mysql.binlog.event.EventHeaderV4;
import com.github.shyiko.mysql.binlog.event.QueryEventData;
import com.github.shyiko.mysql.binlog.event.RotateEventData;
import com.github.shyiko.mysql.binlog.event.TableMapEventData;
import com.github.shyiko.mysql.binlog.event.TransactionPayloadEventData;
import com.github.shyiko.mysql.binlog.event.UpdateRowsEventData;
import com.github.shyiko.mysql.binlog.event.WriteRowsEventData;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDeserializer;
import io.debezium.annotation.ConnectorSpecific;
import io.debezium.bean.StandardBeanNames;
import io.debezium.config.CommonConnectorConfig;
import io.debezium.connector.binlog.BinlogDatabaseSchema;
import io.debezium.connector.binlog.BinlogStreamingChangeEventSource;
import io.debezium.connector.mariadb.MariaDbConnector;
import io.debezium.pipeline.ChangeEventSourceCoordinator;
import io.debezium.pipeline.EventDispatcher;
import io.debezium.pipeline.signal.actions.SignalAction;
import io.debezium.pipeline.signal.actions.SignalActionProvider;
import io.debezium.pipeline.spi.Partition;
import io.debezium.spi.schema.DataCollectionId;
import io.icewake.embedded.EngineRegistry;
import io.icewake.mysql.binlog.RowsEventLocation;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.BinlogClientTls;
import io.icewake.mysql.debezium.RowsEventQueue.Place;
import io.icewake.mysql.position.BinlogPosition;
import java.io.EOFException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Sees each event on the connector's binlog client just before the connector does. It numbers the
 * rows events as the driver's reader does, and announces those whose records will follow. It
 * empties all others, so that every record belongs to an announced event.
 */
public final class BinlogClientTap extends BinaryLogClient.AbstractLifecycleListener {
  /** The number in a transaction that has had an event which may or may not have held rows. */
  private static final int LOST = Integer.MAX_VALUE;

  private final BinlogClientTls tls;
  private final CapturedTables tables;
  private final RowsEventQueue events;

  private Place next;
  private long offset;

  private volatile long lastEventNanos = System.nanoTime();
  private volatile boolean connected;
  private volatile @Nullable Throwable failure;
  private @Nullable Thread reader;
  private boolean closed;

  /**
   * Adds no signal action. This is the one extension that is given the connector's streaming source
   * before it connects.
   */
  @ConnectorSpecific(connector = MariaDbConnector.class)
  public static final class Installer implements SignalActionProvider {
    @Override
    public <P extends Partition> Map<String, SignalAction<P>> createActions(
        EventDispatcher<P, ? extends DataCollectionId> dispatcher,
        ChangeEventSourceCoordinator<P, ?> coordinator,
        CommonConnectorConfig config) {
      String engine = config.getConfig().getString(EngineRegistry.ENGINE_ID);
      BinlogStreamingChangeEventSource<?, ?> source =
          (BinlogStreamingChangeEventSource<?, ?>) coordinator.getStreamingSource().orElseThrow();
      BinlogDatabaseSchema<?, ?, ?, ?> schema =
          config
              .getBeanRegistry()
              .lookupByName(StandardBeanNames.DATABASE_SCHEMA, BinlogDatabaseSchema.class);
      EngineRegistry.lookup(engine, BinlogClientTap.class)
          .install(source.getBinaryLogClient(), schema);
      return Map.of();
    }
  }

  BinlogClientTap(
      BinlogClientTls tls, CapturedTables tables, BinlogPosition start, RowsEventQueue events) {
    this.tls = tls;
    this.tables = tables;
    this.events = events;
    next = Place.of(start, 0);
  }

  boolean hasConnected() {
    return connected;
  }

  /** Heartbeats do not count. */
  long lastEventNanos() {
    return lastEventNanos;
  }

  /** Why no more events will come. */
  @Nullable Throwable failure() {
    return failure;
  }

  /** Frees the client's thread if it waits for room in the connector's queue. */
  synchronized void close() {
    closed = true;
    if (reader != null) {
      reader.interrupt();
    }
  }

  /** The connector's own listener would stop at an event that it cannot read, of any table. */
  @Override
  public synchronized void onConnect(BinaryLogClient client) {
    client.getLifecycleListeners().stream()
        .filter(other -> other.getClass().getNestHost() == BinlogStreamingChangeEventSource.class)
        .toList()
        .forEach(client::unregisterLifecycleListener);
    reader = Thread.currentThread();
    if (closed) {
      reader.interrupt();
    }
  }

  @Override
  public void onEventDeserializationFailure(BinaryLogClient client, Exception cause) {
    moveTo(next.withNumber(LOST));
  }

  @Override
  public void onCommunicationFailure(BinaryLogClient client, Exception cause) {
    fail(cause);
  }

  /** The connector would wait for ever. */
  @Override
  public void onDisconnect(BinaryLogClient client) {
    fail(new EOFException("the server stopped sending the binary log"));
  }

  private void install(BinaryLogClient client, BinlogDatabaseSchema<?, ?, ?, ?> schema) {
    tls.applyTo(client);
    EventDeserializer deserializer = BinlogClientFields.deserializer(client);
    BoundedPayloadDeserializer.install(deserializer);
    TableMapSchemas schemas =
        new TableMapSchemas(tables, schema, BinlogClientFields.tableMaps(deserializer));
    client.registerLifecycleListener(this);
    client.registerEventListener(
        event -> {
          try {
            if (failure == null) {
              see(event, schemas);
            }
          } catch (RuntimeException e) {
            // The client would only log it.
            fail(e);
          }
        });
  }

  private void see(Event event, TableMapSchemas schemas) {
    EventHeaderV4 header = event.getHeader();
    EventData data = event.getData();
    switch (header.getEventType()) {
      case HEARTBEAT, HEARTBEAT_V2 -> {
        return;
      }
      case FORMAT_DESCRIPTION -> connected = true;
      case GTID, ANONYMOUS_GTID, GTID_TAGGED, MARIADB_GTID -> {
        schemas.forgetNumbers();
        moveTo(new Place(next.file(), Math.max(offset, header.getNextPosition()), 0));
      }
      case UNKNOWN, INCIDENT, PARTIAL_UPDATE_ROWS_EVENT -> moveTo(next.withNumber(LOST));
      default -> {}
    }
    lastEventNanos = System.nanoTime();
    offset = Math.max(offset, header.getNextPosition());
    if (data instanceof RotateEventData rotation) {
      rotate(rotation);
    } else if (data instanceof QueryEventData statement) {
      // Tables are described by their table maps, so the connector has no use for DDL.
      statement.setSql("");
    } else if (data instanceof TableMapEventData map) {
      schemas.define(map);
    } else if (data instanceof TransactionPayloadEventData payload) {
      payload.getUncompressedEvents().forEach(inner -> see(inner, schemas));
      moveTo(next.withNumber(LOST));
    } else if (data instanceof WriteRowsEventData rows) {
      int columns = rows.getIncludedColumns().cardinality();
      announce(schemas, header, rows.getTableId(), columns, rows.getRows());
    } else if (data instanceof UpdateRowsEventData rows) {
      int columns =
          Math.min(
              rows.getIncludedColumnsBeforeUpdate().cardinality(),
              rows.getIncludedColumns().cardinality());
      announce(schemas, header, rows.getTableId(), columns, rows.getRows());
    } else if (data instanceof DeleteRowsEventData rows) {
      int columns = rows.getIncludedColumns().cardinality();
      announce(schemas, header, rows.getTableId(), columns, rows.getRows());
    }
  }

  private void rotate(RotateEventData rotation) {
    offset = rotation.getBinlogPosition();
    long file = BinlogPosition.number(rotation.getBinlogFilename());
    if (file != next.file()) {
      moveTo(new Place(file, 0, LOST));
    }
  }

  private void announce(
      TableMapSchemas schemas, EventHeaderV4 header, long tableNumber, int columns, List<?> rows) {
    if (next.number() == LOST || !schemas.describes(tableNumber, columns)) {
      rows.clear();
    } else if (!rows.isEmpty()) {
      long seconds = TimeUnit.MILLISECONDS.toSeconds(header.getTimestamp());
      RowsEventLocation.Stamp stamp =
          new RowsEventLocation.Stamp(seconds, header.getServerId(), tableNumber);
      events.add(new RowsEventQueue.Announced(next, stamp, rows.size()));
    }
    if (next.number() != LOST) {
      moveTo(next.withNumber(next.number() + 1));
    }
  }

  private void moveTo(Place place) {
    next = place;
    events.reach(place);
  }

  private void fail(Throwable cause) {
    if (failure == null) {
      failure = cause;
    }
  }
}
