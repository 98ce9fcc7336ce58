package io.icewake.postgres.debezium;

import static io.debezium.connector.postgresql.PostgresOffsetContext.LAST_COMMIT_LSN_KEY;
import static io.icewake.failure.StandardErrorCode.OUT_OF_MEMORY;
import static java.util.Objects.requireNonNull;

import io.debezium.connector.postgresql.SourceInfo;
import io.debezium.data.Envelope;
import io.icewake.config.SourceSettings;
import io.icewake.embedded.ConnectorFailures;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.embedded.EmbeddedConnector;
import io.icewake.embedded.EngineSettings;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.postgres.wal.WalStream;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.writer.Unchanged;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns the records of Debezium's engine into the events that the tuned reader gives. */
public final class PostgresEngineReader implements ChangeStream {
  private static final Logger LOG = LoggerFactory.getLogger(PostgresEngineReader.class);
  private static final AtomicInteger ENGINES = new AtomicInteger();

  private final String name = "icewake" + ENGINES.incrementAndGet();
  private final WalStream wal;
  private final ConnectorFailures otherFailures;
  private final PendingRecords pending;
  private final SlotReplication replication;
  private final EmbeddedConnector engine;
  private final AtomicLong acknowledged = new AtomicLong();

  private PostgresEngineReader(
      WalStream wal, PostgresConnections connections, SourceSettings source) {
    this.wal = wal;
    this.otherFailures = new ConnectorFailures(source::mask);
    this.pending = new PendingRecords(wal.config().getMaxQueueSizeInBytes());
    this.replication = new SlotReplication(wal, pending);
    EngineSettings settings =
        new EngineSettings(
            SlotConnector.class.getClassLoader(),
            PostgresEngineSettings.of(name, wal, source.url().database()),
            this::classify);
    // With no lsn_proc, the connector does not search for its place, and confirms nothing yet.
    ConnectorOffset start = offset(SourceInfo.LSN_KEY, wal.start().lsn());
    this.engine =
        EmbeddedConnector.start(
            settings, start, new ConnectorSchemaHistory(), replication, connections);
  }

  /** Starts an engine on a stream, and closes both in the end. */
  public static ChangeStream start(
      WalStream wal, PostgresConnections connections, SourceSettings source) {
    LOG.info("{}", description());
    return new PostgresEngineReader(wal, connections, source);
  }

  /** A sentence that names this reader. */
  public static String description() {
    return "The reader is debezium: the PostgreSQL connector of Debezium %s, in its embedded engine."
        .formatted(io.debezium.connector.postgresql.Module.version());
  }

  @Override
  public List<LogEvent> poll(Duration wait) {
    pending.release();
    List<SourceRecord> records = engine.poll(wait);
    if (records.isEmpty()) {
      try {
        replication.reportWhileStarting();
      } catch (SQLException e) {
        throw wal.failure(e);
      }
      return List.of();
    }
    engine.markRunning();
    List<LogEvent> events = new ArrayList<>(records.size());
    for (SourceRecord record : records) {
      events.add(event(record, pending.take()));
    }
    return events;
  }

  @Override
  public void acknowledge(LogPosition position) {
    long lsn = acknowledged.accumulateAndGet(((WalPosition) position).lsn(), Math::max);
    engine.commit(offset(LAST_COMMIT_LSN_KEY, lsn));
  }

  @Override
  public void close() {
    replication.confirmOnStop(acknowledged.get());
    try {
      engine.close();
    } finally {
      wal.abort();
    }
  }

  private ConnectorOffset offset(String key, long lsn) {
    return new ConnectorOffset(Map.of("server", name), Map.of(key, lsn));
  }

  private LogEvent event(SourceRecord record, PendingRecords.Entry entry) {
    Struct value = (Struct) record.value();
    String operation = value.getString(Envelope.FieldName.OPERATION);
    long time = fromOffset(record, SourceInfo.TIMESTAMP_USEC_KEY);
    if (entry instanceof PendingRecords.TableChange change) {
      requireInStep(record.topic().endsWith(change.tableId()));
      return switch (operation) {
        case "c" -> row(change, time, LogEvent.Operation.INSERT, value);
        case "u" -> row(change, time, LogEvent.Operation.UPDATE, value);
        case "d" -> row(change, time, LogEvent.Operation.DELETE, value);
        case "t" -> new LogEvent.Truncate(change.tableId(), time);
        default -> throw new IllegalStateException("Unexpected operation " + operation);
      };
    }
    requireInStep(operation.equals(Envelope.Operation.MESSAGE.code()));
    if (entry instanceof PendingRecords.Placeholder placeholder) {
      return placeholder.event();
    }
    long end = fromOffset(record, LAST_COMMIT_LSN_KEY);
    return new LogEvent.Commit(wal.start().timelines().commit(end, time), time);
  }

  private static PgOutputRow row(
      PendingRecords.TableChange change, long time, LogEvent.Operation operation, Struct envelope) {
    return new PgOutputRow(
        change.tableId(),
        time,
        change.schema(),
        operation,
        values((Struct) envelope.get(Envelope.FieldName.BEFORE)),
        values((Struct) envelope.get(Envelope.FieldName.AFTER)),
        change.messageBytes());
  }

  private static @Nullable Object @Nullable [] values(@Nullable Struct row) {
    if (row == null) {
      return null;
    }
    List<Field> fields = row.schema().fields();
    @Nullable Object[] values = new Object[fields.size()];
    for (int i = 0; i < values.length; i++) {
      Object value = row.get(fields.get(i));
      values[i] = PostgresEngineSettings.UNCHANGED.equals(value) ? Unchanged.VALUE : value;
    }
    return values;
  }

  private static long fromOffset(SourceRecord record, String key) {
    return (Long) requireNonNull(record.sourceOffset().get(key), key);
  }

  private static void requireInStep(boolean inStep) {
    if (!inStep) {
      throw new IllegalStateException("The connector's records are not the log's changes");
    }
  }

  /** The connector wraps what the stream and the connections throw. */
  private RuntimeException classify(Throwable failure, boolean running) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof OutageException || cause instanceof SetupException) {
        return (RuntimeException) cause;
      }
      if (cause instanceof SQLException sql) {
        return wal.failure(sql);
      }
      if (cause instanceof OutOfMemoryError) {
        return new SetupException(
            OUT_OF_MEMORY,
            "Memory ran out while reading the log. A row needs about four times its size as text.",
            "Give icewake a larger heap.",
            cause);
      }
    }
    return otherFailures.classify(failure, running);
  }
}
