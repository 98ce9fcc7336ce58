package io.icewake.postgres.wal;

import static io.icewake.postgres.wal.PgOutputRow.EVENT_BYTES;

import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.debezium.connector.postgresql.TypeRegistry;
import io.debezium.connector.postgresql.connection.MessageDecoder;
import io.debezium.connector.postgresql.connection.MessageDecoderContext;
import io.debezium.connector.postgresql.connection.ReplicationMessage;
import io.debezium.connector.postgresql.connection.ReplicationStream.ReplicationMessageProcessor;
import io.debezium.connector.postgresql.connection.pgoutput.PgOutputMessageDecoder;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.source.EventQueue;
import io.icewake.source.LogEvent;
import io.icewake.writer.Unchanged;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.fluent.logical.ChainedLogicalStreamBuilder;

/** Turns pgoutput's messages into events, through Debezium's decoder. */
final class PgOutputDecoder {
  /** Where a Commit message has the end of its record: after kind, flags and the record's start. */
  private static final int END_OF_COMMIT = 10;

  private static final ByteBuffer NO_MESSAGE = ByteBuffer.allocate(0);

  private final RelationCache relations;
  private final MessageDecoder debezium;
  private final TypeRegistry types;
  private final ReplicationStart start;
  private final EventQueue queue;
  private final ServerEncoding encoding;
  private final ReplicationMessageProcessor processor = this::accept;

  private boolean replaying;
  private long commitMicros;
  private long commitEnd;

  // The message that Debezium is decoding, and where it begins.
  private ByteBuffer current = NO_MESSAGE;
  private int offset;

  @SuppressWarnings("NullAway") // The decoder needs a connection only for Relation messages.
  PgOutputDecoder(
      PostgresConnectorConfig config,
      TypeRegistry types,
      ReplicationStart start,
      EventQueue queue,
      ServerEncoding encoding) {
    this.encoding = encoding;
    this.relations = new RelationCache(config, encoding);
    this.debezium = new PgOutputMessageDecoder(new MessageDecoderContext(config, relations), null);
    this.types = types;
    this.start = start;
    this.queue = queue;
    this.replaying = start.replays();
  }

  /** Asks the server for what the decoder understands. */
  ChainedLogicalStreamBuilder withOptions(ChainedLogicalStreamBuilder stream) {
    return debezium.defaultOptions(stream, version -> true);
  }

  static boolean isCommit(ByteBuffer message) {
    return message.get(message.position()) == 'C';
  }

  static long endOfCommit(ByteBuffer message) {
    return message.getLong(message.position() + END_OF_COMMIT);
  }

  void decode(ByteBuffer message) throws SQLException, InterruptedException {
    if (ProgressMarks.isMark(message)) {
      queue.add(ProgressMarks.event(message, start), EVENT_BYTES);
      return;
    }
    current = message;
    offset = message.position();
    relations.observe(message);
    boolean wanted =
        switch (message.get(offset)) {
          case 'R' -> {
            relations.describe(message);
            yield false;
          }
          case 'C' -> {
            commitEnd = endOfCommit(message);
            yield true;
          }
          case 'I', 'U', 'D' -> !replaying && admit();
          case 'T' -> !replaying;
          // Types, origins and applications' own messages change no row.
          case 'Y', 'O', 'M' -> false;
          default -> true;
        };
    if (wanted) {
      debezium.processMessage(message, processor, types);
    }
    // A message may be huge, and the next may be long in coming.
    current = NO_MESSAGE;
  }

  private boolean admit() {
    if (messageBytes() <= OversizedChange.LIMIT_BYTES) {
      return true;
    }
    queue.add(new OversizedChange(relation().id(), commitMicros, messageBytes()), EVENT_BYTES);
    return false;
  }

  private int messageBytes() {
    return current.limit() - offset;
  }

  /** An Insert, Update or Delete message has its table's OID right after its kind. */
  private RelationCache.Relation relation() {
    return relations.withOid(current.getInt(offset + 1));
  }

  private void accept(ReplicationMessage message) throws SQLException {
    switch (message.getOperation()) {
      case BEGIN -> commitMicros = micros(message.getCommitTime());
      case INSERT -> row(message, LogEvent.Operation.INSERT);
      case UPDATE -> row(message, LogEvent.Operation.UPDATE);
      case DELETE -> row(message, LogEvent.Operation.DELETE);
      case TRUNCATE ->
          queue.add(
              new LogEvent.Truncate(RelationCache.tableId(message.getTable()), commitMicros),
              EVENT_BYTES);
      case COMMIT -> commit();
      default -> throw new IllegalStateException("Unexpected message " + message.getOperation());
    }
  }

  private void row(ReplicationMessage message, LogEvent.Operation operation) throws SQLException {
    RelationCache.Relation relation = relation();
    RelationMessage schema = relations.schema(relation);
    @Nullable Object[] before = values(message.getOldTupleList());
    @Nullable Object[] after = values(message.getNewTupleList());
    PgOutputRow row =
        new PgOutputRow(
            relation.id(), commitMicros, schema, operation, before, after, messageBytes());
    MisreadText.correct(row, current, offset, encoding);
    queue.add(row, row.sizeBytes());
  }

  @SuppressWarnings("NullAway") // Only arrays need a connection, and every column is text.
  private static @Nullable Object @Nullable [] values(
      @Nullable List<ReplicationMessage.Column> columns) {
    if (columns == null) {
      return null;
    }
    @Nullable Object[] values = new Object[columns.size()];
    for (int i = 0; i < values.length; i++) {
      ReplicationMessage.Column column = columns.get(i);
      values[i] = column.isToastedColumn() ? Unchanged.VALUE : column.getValue(null, true);
    }
    return values;
  }

  private void commit() {
    if (!replaying) {
      WalPosition end = start.timelines().commit(commitEnd, commitMicros);
      queue.add(new LogEvent.Commit(end, commitMicros), EVENT_BYTES);
    } else {
      replaying = !start.endsReplay(commitEnd, commitMicros);
    }
  }

  private static long micros(Instant time) {
    return time.getEpochSecond() * 1_000_000 + time.getNano() / 1_000;
  }
}
