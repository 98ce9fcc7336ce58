package io.icewake.postgres.debezium;

import static io.debezium.connector.postgresql.PostgresOffsetContext.LAST_COMMIT_LSN_KEY;
import static io.icewake.failure.StandardErrorCode.OUT_OF_MEMORY;
import static io.icewake.failure.StandardErrorCode.SETTING_UNUSABLE;
import static java.util.Objects.requireNonNull;

import io.debezium.connector.postgresql.PostgresConnectorConfig;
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
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.postgres.wal.MisreadText;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.postgres.wal.PgOutputSettings;
import io.icewake.postgres.wal.WalStream;
import io.icewake.source.ChangeStream;
import io.icewake.source.Finding;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.writer.Unchanged;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
  private static final Duration START_POLL = Duration.ofMillis(10);

  /** Those in which all text has a form in UTF-8, which is what the connector asks for. */
  private static final Set<String> ENCODINGS = Set.of("UTF8", "LATIN1");

  private final String name = "icewake" + ENGINES.incrementAndGet();
  private final WalStream wal;
  private final ConnectorFailures otherFailures;
  private final PendingRecords pending;
  private final GuardedReplication replication;
  private final EmbeddedConnector engine;
  private final AtomicLong acknowledged = new AtomicLong();
  private List<SourceRecord> early = List.of();
  private boolean replaying;

  private PostgresEngineReader(
      PostgresConnections connections,
      WalStream wal,
      PostgresConnectorConfig tuned,
      SourceSettings source)
      throws SQLException {
    this.wal = wal;
    this.replaying = wal.start().replays();
    this.otherFailures = new ConnectorFailures(source::mask);
    this.pending = new PendingRecords(tuned.getMaxQueueSizeInBytes());
    WalListener listener = new WalListener(tuned, pending);
    this.replication = new GuardedReplication(wal, listener, pending);
    String database = Queries.text(wal.connection(), "SELECT current_database()");
    EngineSettings settings =
        new EngineSettings(
            SlotConnector.class.getClassLoader(),
            PostgresEngineSettings.of(name, tuned, wal.start().slot(), database),
            this::classify);
    // With no lsn_proc, the connector does not search for its place, and confirms nothing yet.
    ConnectorOffset start = offset(SourceInfo.LSN_KEY, wal.start().lsn());
    Object[] services = {replication, listener, connections, tuned, source};
    this.engine = EmbeddedConnector.start(settings, start, new ConnectorSchemaHistory(), services);
  }

  /** Starts an engine, and returns once its connector has the slot. */
  public static ChangeStream start(
      PostgresConnections connections, WalStream wal, PgOutputSettings tuned, SourceSettings source)
      throws SQLException {
    Finding fit = check(wal.connection());
    if (fit.severity() == Finding.Severity.ERROR) {
      throw new SetupException(fit.problem());
    }
    PostgresEngineReader reader =
        new PostgresEngineReader(connections, wal, tuned.connectorConfig(), source);
    try {
      while (!reader.replication.isStreaming()) {
        reader.early = reader.engine.poll(START_POLL);
      }
    } catch (RuntimeException e) {
      reader.close();
      throw e;
    }
    reader.engine.markRunning();
    LOG.info("{}", fit.message());
    return reader;
  }

  /** Names this reader, or refuses it for the connection's database. */
  public static Finding check(Connection connection) throws SQLException {
    String encoding = Queries.text(connection, "SHOW server_encoding");
    if (ENCODINGS.contains(encoding)) {
      return Finding.ok(
          "The reader is debezium: the PostgreSQL connector of Debezium %s, in its embedded engine."
              .formatted(io.debezium.connector.postgresql.Module.version()));
    }
    return Finding.error(
        SETTING_UNUSABLE,
        ("source.reader is debezium, and the database's encoding is %s. One value with no form in"
                + " UTF-8 would stop Debezium's connector for all tables.")
            .formatted(encoding),
        "Set `reader: native`, which reads every encoding.");
  }

  @Override
  public List<LogEvent> poll(Duration wait) {
    pending.release();
    List<SourceRecord> records = early.isEmpty() ? engine.poll(wait) : early;
    early = List.of();
    List<LogEvent> events = new ArrayList<>(records.size());
    try {
      for (SourceRecord record : records) {
        read(record, events);
      }
    } catch (SQLException e) {
      throw wal.failure(e);
    }
    readUnrecorded(events);
    return events;
  }

  @Override
  public void acknowledge(LogPosition position) {
    long lsn = acknowledged.accumulateAndGet(((WalPosition) position).lsn(), Math::max);
    engine.commit(offset(LAST_COMMIT_LSN_KEY, lsn));
    if (wal.start().timelines().standby()) {
      // The engine commits an offset only with a record, and a standby's heartbeat is none.
      wal.acknowledge(lsn);
    }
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

  private void read(SourceRecord record, List<LogEvent> events) throws SQLException {
    Struct value = (Struct) record.value();
    boolean isBoundary = record.topic().endsWith(".transaction");
    if (isBoundary && "BEGIN".equals(value.get("status"))) {
      return;
    }
    readUnrecorded(events);
    PendingRecords.Entry entry = pending.take();
    long time = fromOffset(record, SourceInfo.TIMESTAMP_USEC_KEY);
    if (entry instanceof PendingRecords.TableChange change) {
      requireInStep(record.topic().endsWith("." + change.tableId()));
      if (!replaying) {
        events.add(event(change, time, value));
      }
      return;
    }
    requireInStep(isBoundary);
    long end = fromOffset(record, LAST_COMMIT_LSN_KEY);
    if (replaying) {
      replaying = !wal.start().endsReplay(end, time);
    } else {
      events.add(new LogEvent.Commit(wal.start().timelines().commit(end, time), time));
    }
  }

  private void readUnrecorded(List<LogEvent> events) {
    List<LogEvent> unrecorded = pending.takeUnrecorded();
    if (!replaying) {
      events.addAll(unrecorded);
    }
  }

  private static LogEvent event(PendingRecords.TableChange change, long time, Struct envelope)
      throws SQLException {
    String operation = envelope.getString(Envelope.FieldName.OPERATION);
    return switch (operation) {
      case "c" -> row(change, time, LogEvent.Operation.INSERT, envelope);
      case "u" -> row(change, time, LogEvent.Operation.UPDATE, envelope);
      case "d" -> row(change, time, LogEvent.Operation.DELETE, envelope);
      case "t" -> new LogEvent.Truncate(change.tableId(), time);
      default -> throw new IllegalStateException("Unexpected operation " + operation);
    };
  }

  private static PgOutputRow row(
      PendingRecords.TableChange change, long time, LogEvent.Operation operation, Struct envelope)
      throws SQLException {
    ByteBuffer message = change.message();
    PgOutputRow row =
        new PgOutputRow(
            change.tableId(),
            time,
            change.schema(),
            operation,
            values((Struct) envelope.get(Envelope.FieldName.BEFORE)),
            values((Struct) envelope.get(Envelope.FieldName.AFTER)),
            message.remaining());
    // Even a database in UTF-8 can hold bytes that are none.
    MisreadText.correct(row, message, message.position(), ServerEncoding.UNICODE);
    return row;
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
            "Memory ran out while reading the log. A row needs about three times its size as text.",
            "Give icewake a larger heap.",
            cause);
      }
    }
    return otherFailures.classify(failure, running);
  }
}
