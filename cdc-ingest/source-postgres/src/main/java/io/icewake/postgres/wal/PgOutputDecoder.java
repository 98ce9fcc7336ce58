package io.icewake.postgres.wal;

import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.debezium.connector.postgresql.TypeRegistry;
import io.debezium.connector.postgresql.connection.MessageDecoder;
import io.debezium.connector.postgresql.connection.MessageDecoderContext;
import io.debezium.connector.postgresql.connection.ReplicationMessage;
import io.debezium.connector.postgresql.connection.pgoutput.PgOutputMessageDecoder;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.connection.WalGap;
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
  /** Room for an update of a 64 MiB value that is sent twice, in hexadecimal. */
  static final int LARGEST_CHANGE_BYTES = 300 << 20;

  private static final int EVENT_BYTES = 80;
  private static final int VALUE_BYTES = 48;

  /** Where a Commit message has the end of its record: after kind, flags and the record's start. */
  private static final int END_OF_COMMIT = 10;

  private final RelationCache relations;
  private final MessageDecoder debezium;
  private final TypeRegistry types;
  private final ReplicationStart start;

  private final EventQueue batches;
  private final ServerEncoding encoding;

  private boolean replaying;
  private long commitMicros;
  private long commitEnd;
  private int messageBytes;

  @SuppressWarnings("NullAway") // The decoder needs a connection only for Relation messages.
  PgOutputDecoder(
      PostgresConnectorConfig config,
      TypeRegistry types,
      ReplicationStart start,
      EventQueue batches,
      ServerEncoding encoding) {
    this.encoding = encoding;
    this.relations = new RelationCache(config, encoding);
    this.debezium = new PgOutputMessageDecoder(new MessageDecoderContext(config, relations), null);
    this.types = types;
    this.start = start;

    this.batches = batches;
    this.replaying = start.lsn() < start.after().lsn();
  }

  /** Asks the server for what the decoder understands. */
  ChainedLogicalStreamBuilder withOptions(ChainedLogicalStreamBuilder stream) {
    return debezium.defaultOptions(stream, version -> true);
  }

  static boolean isCommit(ByteBuffer message) {
    return message.get(message.position()) == 'C';
  }

  void decode(ByteBuffer message) throws SQLException, InterruptedException {
    messageBytes = message.remaining();
    int offset = message.position();
    relations.observe(message);
    boolean wanted =
        switch (message.get(message.position())) {
          case 'R' -> {
            relations.describe(message);
            yield false;
          }
          case 'C' -> {
            commitEnd = message.getLong(message.position() + END_OF_COMMIT);
            yield true;
          }
          case 'I', 'U', 'D' -> !replaying && admit(message);
          case 'T' -> !replaying;
          // Types, origins and applications' own messages change no row.
          case 'Y', 'O', 'M' -> false;
          default -> true;
        };
    if (wanted) {
      debezium.processMessage(message, decoded -> accept(decoded, message, offset), types);
    }
  }

  /** A notice takes the place of a larger change, so that its table is copied again. */
  private boolean admit(ByteBuffer message) {
    if (messageBytes <= LARGEST_CHANGE_BYTES) {
      return true;
    }
    String table = relations.withOid(message.getInt(message.position() + 1)).id();
    String cause =
        "a change to one row takes %s MiB in the log, and the limit is %s MiB"
            .formatted(messageBytes >> 20, LARGEST_CHANGE_BYTES >> 20);
    batches.add(new LogEvent.Notice(table, commitMicros, cause), EVENT_BYTES);
    return false;
  }

  private void accept(ReplicationMessage message, ByteBuffer bytes, int offset) {
    switch (message.getOperation()) {
      case BEGIN -> commitMicros = micros(message.getCommitTime());
      case INSERT -> row(message, bytes, offset, LogEvent.Operation.INSERT);
      case UPDATE -> row(message, bytes, offset, LogEvent.Operation.UPDATE);
      case DELETE -> row(message, bytes, offset, LogEvent.Operation.DELETE);
      case TRUNCATE ->
          batches.add(
              new LogEvent.Truncate(relations.named(message.getTable()).id(), commitMicros),
              EVENT_BYTES);
      case COMMIT -> commit();
      default -> throw new IllegalStateException("Unexpected message " + message.getOperation());
    }
  }

  private void row(
      ReplicationMessage message, ByteBuffer bytes, int offset, LogEvent.Operation operation) {
    RelationCache.Relation relation = relations.named(message.getTable());
    @Nullable Object[] before = values(message.getOldTupleList());
    @Nullable Object[] after = values(message.getNewTupleList());
    TupleTexts.correct(bytes, offset, encoding, before, after);
    int count = (before == null ? 0 : before.length) + (after == null ? 0 : after.length);
    batches.add(
        new LogEvent.Row(
            relation.id(), commitMicros, operation, relations.layout(relation), before, after),
        EVENT_BYTES + messageBytes + (long) count * VALUE_BYTES);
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
    WalPosition after = start.after();
    if (!replaying) {
      batches.add(
          new LogEvent.Commit(start.lineage().commit(commitEnd, commitMicros), commitMicros),
          EVENT_BYTES);
    } else if (commitEnd == after.lsn() && commitMicros == after.commitMicros()) {
      replaying = false;
    } else if (commitEnd >= after.lsn()) {
      throw WalGap.after(
          after,
          start.slot(),
          "the log has no such transaction, so the server was restored or the publication is"
              + " another");
    }
  }

  private static long micros(Instant time) {
    return time.getEpochSecond() * 1_000_000 + time.getNano() / 1_000;
  }
}
