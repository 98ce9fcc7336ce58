package io.icewake.postgres.wal;

import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.debezium.connector.postgresql.TypeRegistry;
import io.debezium.connector.postgresql.connection.MessageDecoder;
import io.debezium.connector.postgresql.connection.MessageDecoderContext;
import io.debezium.connector.postgresql.connection.ReplicationMessage;
import io.debezium.connector.postgresql.connection.pgoutput.PgOutputMessageDecoder;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.source.LogEvent;
import io.icewake.writer.Unchanged;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.fluent.logical.ChainedLogicalStreamBuilder;

/**
 * Passes pgoutput's messages through Debezium's decoder, and keeps what that one would lose. Its
 * other methods tell of the message that a {@link Handler} is being given.
 */
public final class PgOutputDecoder {
  /** Where a Commit message has the end of its record: after kind, flags and the record's start. */
  private static final int END_OF_COMMIT = 10;

  /** After the kind of message and the table's OID. */
  private static final int FIRST_TUPLE = 5;

  private static final ByteBuffer NO_MESSAGE = ByteBuffer.allocate(0);

  private final RelationCache relations;
  private final MessageDecoder debezium;
  private final TypeRegistry types;
  private final ReplicationStart start;
  private final ServerEncoding encoding;

  private boolean replaying;
  private long commitMicros;
  private long commitEnd;

  // The message that Debezium is decoding, and where it begins.
  private ByteBuffer current = NO_MESSAGE;
  private int offset;

  /** Takes the transactions after the start. */
  public interface Handler {
    /** An insert, update or delete, or the truncate of one table. */
    void onChange(ReplicationMessage message) throws SQLException, InterruptedException;

    void onOversized(OversizedChange change) throws SQLException, InterruptedException;

    void onCommit(ReplicationMessage message) throws SQLException, InterruptedException;
  }

  @SuppressWarnings("NullAway") // The decoder needs a connection only for Relation messages.
  PgOutputDecoder(
      PostgresConnectorConfig config,
      TypeRegistry types,
      ReplicationStart start,
      ServerEncoding encoding) {
    this.encoding = encoding;
    this.relations = new RelationCache(config, encoding);
    this.debezium = new PgOutputMessageDecoder(new MessageDecoderContext(config, relations), null);
    this.types = types;
    this.start = start;
    this.replaying = start.lsn() < start.after().lsn();
  }

  /** Asks the server for what the decoder understands. */
  ChainedLogicalStreamBuilder withOptions(ChainedLogicalStreamBuilder stream) {
    return debezium.defaultOptions(stream, version -> true);
  }

  static boolean isCommit(ByteBuffer message) {
    return message.get(message.position()) == 'C';
  }

  public void decode(ByteBuffer message, Handler handler)
      throws SQLException, InterruptedException {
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
            commitEnd = message.getLong(offset + END_OF_COMMIT);
            yield true;
          }
          case 'I', 'U', 'D' -> !replaying && admit(handler);
          case 'T' -> !replaying;
          // Types, origins and applications' own messages change no row.
          case 'Y', 'O', 'M' -> false;
          default -> true;
        };
    if (wanted) {
      debezium.processMessage(message, decoded -> accept(decoded, handler), types);
    }
    // A message may be huge, and the next may be long in coming.
    current = NO_MESSAGE;
  }

  /** The table that a change belongs to. */
  public LoggedRelation relation(ReplicationMessage change) {
    return change.getOperation() == ReplicationMessage.Operation.TRUNCATE
        ? relations.named(change.getTable())
        : relation();
  }

  /** The schema of a row of that table. */
  public RelationMessage schema(LoggedRelation relation) {
    return relations.schema(relation);
  }

  public int messageBytes() {
    return current.limit() - offset;
  }

  /** Whether Debezium may have a value of a row wrong, as it takes all text for UTF-8. */
  public boolean hasMisreadValue(ReplicationMessage row) {
    return isMisread(values(row.getOldTupleList())) || isMisread(values(row.getNewTupleList()));
  }

  /** A change as an event, with any misread value corrected. */
  public LogEvent event(ReplicationMessage change) throws SQLException {
    return switch (change.getOperation()) {
      case INSERT -> row(change, LogEvent.Operation.INSERT);
      case UPDATE -> row(change, LogEvent.Operation.UPDATE);
      case DELETE -> row(change, LogEvent.Operation.DELETE);
      default -> new LogEvent.Truncate(relation(change).id(), commitMicros);
    };
  }

  LogEvent.Commit commit() {
    return new LogEvent.Commit(start.timelines().commit(commitEnd, commitMicros), commitMicros);
  }

  private boolean admit(Handler handler) throws SQLException, InterruptedException {
    if (messageBytes() <= OversizedChange.LIMIT_BYTES) {
      return true;
    }
    handler.onOversized(new OversizedChange(relation().id(), commitMicros, messageBytes()));
    return false;
  }

  /** An Insert, Update or Delete message has its table's OID right after its kind. */
  private LoggedRelation relation() {
    return relations.withOid(current.getInt(offset + 1));
  }

  private void accept(ReplicationMessage message, Handler handler)
      throws SQLException, InterruptedException {
    switch (message.getOperation()) {
      case BEGIN -> commitMicros = micros(message.getCommitTime());
      case INSERT, UPDATE, DELETE, TRUNCATE -> handler.onChange(message);
      case COMMIT -> {
        if (replaying) {
          checkReplayedCommit();
        } else {
          handler.onCommit(message);
        }
      }
      default -> throw new IllegalStateException("Unexpected message " + message.getOperation());
    }
  }

  private PgOutputRow row(ReplicationMessage message, LogEvent.Operation operation)
      throws SQLException {
    LoggedRelation relation = relation();
    RelationMessage schema = relations.schema(relation);
    @Nullable Object[] before = values(message.getOldTupleList());
    @Nullable Object[] after = values(message.getNewTupleList());
    PgOutputRow row =
        new PgOutputRow(
            relation.id(), commitMicros, schema, operation, before, after, messageBytes());
    if (isMisread(before) || isMisread(after)) {
      readAgain(row);
    }
    return row;
  }

  private boolean isMisread(@Nullable Object @Nullable [] row) {
    for (int i = 0; row != null && i < row.length; i++) {
      if (row[i] instanceof String read && !encoding.agreesWith(read)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Corrects the values that Debezium took for UTF-8, and that are in another encoding or in none.
   *
   * @see <a
   *     href="https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html">
   *     TupleData</a>
   */
  private void readAgain(PgOutputRow change) throws SQLException {
    ByteBuffer tuples = current.duplicate().position(offset + FIRST_TUPLE);
    while (tuples.hasRemaining()) {
      @Nullable Object[] row = tuples.get() == 'N' ? change.after() : change.before();
      int count = tuples.getShort();
      for (int i = 0; i < count; i++) {
        if (tuples.get() == 't') {
          byte[] value = new byte[tuples.getInt()];
          tuples.get(value);
          if (row != null && row[i] instanceof String read && !encoding.agreesWith(read)) {
            row[i] = encoding.decode(value, 0, value.length);
          }
        }
      }
    }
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

  private void checkReplayedCommit() {
    WalPosition after = start.after();
    if (commitEnd == after.lsn() && commitMicros == after.commitMicros()) {
      replaying = false;
    } else if (commitEnd >= after.lsn()) {
      throw after.gap(
          start.slot(),
          "the log has no such transaction, so the server was restored or the publication is"
              + " another");
    }
  }

  private static long micros(Instant time) {
    return time.getEpochSecond() * 1_000_000 + time.getNano() / 1_000;
  }
}
