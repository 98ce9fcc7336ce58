package io.icewake.mysql.debezium;

import static io.icewake.embedded.ConnectorErrorCode.CONNECTOR_FAILED;
import static io.icewake.failure.StandardErrorCode.SOURCE_CHANGED;

import io.debezium.data.Envelope;
import io.icewake.failure.LogGapException;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.mysql.binlog.RowValueSource;
import io.icewake.mysql.binlog.RowsEventLocation;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.debezium.RowsEventQueue.Place;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.BinlogRow;
import io.icewake.mysql.types.DeserializedRow;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Joins the connector's records to the rows that the driver's reader has found to be committed.
 *
 * <p>The engine starts at the first transaction that has a wanted row. Its file and offset are
 * known by then, even on a promoted replica, so the connector needs no GTIDs. An event of which the
 * connector has no records keeps the driver's values.
 */
public final class BinlogConnectorRows implements RowValueSource {
  private static final Logger LOG = LoggerFactory.getLogger(BinlogConnectorRows.class);
  private static final long LAST_START_OFFSET = 0xFFFF_FFFFL;
  private static final int MOST_FAILURES = 3;
  private static final Object[] NO_IMAGE = {};

  private final BinlogConnectorSettings settings;
  private final CapturedTables tables;
  private final Set<String> reported = new HashSet<>();

  /** The end of the last transaction, or purged file, in which the connector failed. */
  private Place abandoned = new Place(0, 0, 0);

  /** How often it has failed since it last gave a record. */
  private int failures;

  private @Nullable BinlogConnectorRun run;
  private boolean closed;

  /** Does not connect yet. */
  public BinlogConnectorRows(BinlogConnectorSettings settings, CapturedTables tables) {
    this.settings = settings;
    this.tables = tables;
    LOG.info("Reading the binary log's rows with {}.", BinlogConnectorSettings.READER);
  }

  @Override
  public EventRows rowsOf(String tableId, RowsEventLocation event) {
    Optional<BinlogConnectorRun.EventRecords> found = find(event);
    if (found.isEmpty()) {
      if (reported.add(tableId)) {
        LOG.warn(
            "Debezium has no records for some rows of {} after {}, so icewake reads those itself. See docs/mysql.md.",
            tables.name(tableId),
            event.transaction());
      }
      return DRIVER.rowsOf(tableId, event);
    }
    failures = 0;
    if (!found.get().stamp().equals(event.stamp())) {
      String cause = "Debezium has read another binary log at " + event.transaction() + ".";
      throw new OutageException(SOURCE_CHANGED, cause, "Let source.url lead to one server.");
    }
    Iterator<Struct> records = found.get().envelopes().iterator();
    return (row, last) -> {
      Struct envelope = records.next();
      @Nullable Object[] before = image(envelope.getStruct(Envelope.FieldName.BEFORE));
      @Nullable Object[] after = image(envelope.getStruct(Envelope.FieldName.AFTER));
      if (last == records.hasNext() || !row.hasShapeOf(before, after)) {
        throw disagreement(row, event);
      }
      return DeserializedRow.of(row, before, after);
    };
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    stop();
  }

  /** A connector that could connect is started again after the transaction that it failed in. */
  private Optional<BinlogConnectorRun.EventRecords> find(RowsEventLocation event) {
    BinlogPosition transaction = event.transaction();
    Place place = Place.of(transaction, 0);
    if (transaction.offset() > LAST_START_OFFSET || place.compareTo(abandoned) <= 0) {
      return Optional.empty();
    }
    BinlogConnectorRun running = runningFrom(transaction);
    try {
      return running.recordsOf(event);
    } catch (OutageException | SetupException e) {
      // Only the driver's reader can tell of a gap: it has this transaction, purged or not.
      boolean purged = e instanceof LogGapException;
      if (!(running.hasConnected() || purged) || !stop()) {
        throw e;
      }
      String cause = purged ? "The server has no " + transaction.file() + "." : e.getMessage();
      if (++failures == MOST_FAILURES) {
        throw new SetupException(
            CONNECTOR_FAILED,
            "Debezium has failed %d times in a row, last at %s. %s"
                .formatted(failures, transaction, cause),
            "Set source.reader to native.");
      }
      LOG.warn(
          "{} icewake reads the rest of the {} at {} without Debezium.",
          cause,
          purged ? "file" : "transaction",
          transaction);
      abandoned = purged ? new Place(place.file(), Long.MAX_VALUE, 0) : place;
      return Optional.empty();
    }
  }

  private synchronized BinlogConnectorRun runningFrom(BinlogPosition transaction) {
    if (closed) {
      throw new CancellationException();
    }
    if (run == null) {
      run = new BinlogConnectorRun(settings, tables, transaction);
    }
    return run;
  }

  /** Says whether there was an engine to stop. */
  private boolean stop() {
    BinlogConnectorRun stopping;
    synchronized (this) {
      stopping = run;
      run = null;
    }
    if (stopping != null) {
      stopping.close();
    }
    return stopping != null;
  }

  @SuppressWarnings("ByteBufferBackingArray") // The connector wraps the array of each value.
  private static @Nullable Object[] image(@Nullable Struct row) {
    if (row == null) {
      return NO_IMAGE;
    }
    List<Field> fields = row.schema().fields();
    @Nullable Object[] values = new Object[fields.size()];
    for (int i = 0; i < values.length; i++) {
      Object value = row.get(fields.get(i));
      values[i] = value instanceof ByteBuffer whole ? whole.array() : value;
    }
    return values;
  }

  private SetupException disagreement(BinlogRow row, RowsEventLocation event) {
    return new SetupException(
        CONNECTOR_FAILED,
        "Debezium and icewake disagree on the rows of %s in the transaction at %s."
            .formatted(tables.name(row.tableId()), event.transaction()),
        "Set source.reader to native, run `icewake verify`, and report this.");
  }
}
