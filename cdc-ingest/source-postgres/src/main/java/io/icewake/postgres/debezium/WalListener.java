package io.icewake.postgres.debezium;

import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.wal.OversizedChange;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.postgres.wal.RelationCache;
import io.icewake.postgres.wal.RelationMessage;
import io.icewake.source.LogEvent;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Sees each message before the connector does, and notes what the connector discards: a table's
 * OID, types and key flags, and a row's size.
 *
 * @see <a href="https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html">
 *     pgoutput's messages</a>
 */
final class WalListener {
  private static final long MICROS_TO_2000 = 946_684_800_000_000L;
  private static final int TIME_OF_BEGIN = 9;
  private static final int OIDS_OF_TRUNCATE = 6;
  private static final PendingRecords.Entry END = new PendingRecords.TransactionEnd();

  private final RelationCache relations;
  private final PendingRecords pending;
  private long commitMicros;

  WalListener(PostgresConnectorConfig config, PendingRecords pending) {
    this.relations = new RelationCache(config, ServerEncoding.UNICODE);
    this.pending = pending;
  }

  RelationCache relations() {
    return relations;
  }

  /** Returns the message for the connector, or null if it is too large to decode. */
  @Nullable ByteBuffer observe(ByteBuffer message) throws SQLException {
    int at = message.position();
    boolean oversized = message.remaining() > OversizedChange.LIMIT_BYTES;
    relations.observe(message);
    switch (message.get(at)) {
      case 'B' -> commitMicros = message.getLong(at + TIME_OF_BEGIN) + MICROS_TO_2000;
      case 'C' -> pending.add(END);
      case 'I', 'U', 'D' -> pending.add(row(message.duplicate(), oversized));
      case 'T' -> {
        for (int i = 0; i < message.getInt(at + 1); i++) {
          RelationCache.Relation table =
              relations.withOid(message.getInt(at + OIDS_OF_TRUNCATE + i * Integer.BYTES));
          pending.add(
              new PendingRecords.TableChange(table.id(), table.message(), ByteBuffer.allocate(0)));
        }
      }
      case 'R' -> {
        relations.describe(message.duplicate());
        int oid = message.getInt(at + 1);
        RelationMessage relation = relations.withOid(oid).message();
        return hasCaseTwins(relation) ? withNumberedColumns(oid, relation) : message;
      }
      default -> {
        // Types, origins and applications' own messages change no row.
      }
    }
    return oversized ? null : message;
  }

  private PendingRecords.Entry row(ByteBuffer message, boolean oversized) {
    RelationCache.Relation table = relations.withOid(message.getInt(message.position() + 1));
    int bytes = message.remaining();
    if (oversized) {
      return new PendingRecords.Unrecorded(new OversizedChange(table.id(), commitMicros, bytes));
    }
    RelationMessage schema = relations.schema(table);
    if (!schema.columns().isEmpty()) {
      return new PendingRecords.TableChange(table.id(), schema, message);
    }
    // The connector drops a row with no columns. No statement can update one.
    boolean inserted = message.get(message.position()) == 'I';
    Object[] none = {};
    return new PendingRecords.Unrecorded(
        new PgOutputRow(
            table.id(),
            commitMicros,
            schema,
            inserted ? LogEvent.Operation.INSERT : LogEvent.Operation.DELETE,
            inserted ? null : none,
            inserted ? none : null,
            bytes));
  }

  /** The connector stops at columns whose names differ only by case in the default locale. */
  private static boolean hasCaseTwins(RelationMessage relation) {
    List<RelationMessage.Column> columns = relation.columns();
    return columns.stream()
            .map(one -> one.name().toLowerCase(Locale.getDefault()))
            .distinct()
            .count()
        < columns.size();
  }

  /**
   * The Relation message, with numbers for names. Leaving the table out would not help the others,
   * since the WAL may have its rows already.
   */
  private static ByteBuffer withNumberedColumns(int oid, RelationMessage relation) {
    List<RelationMessage.Column> columns = relation.columns();
    ByteBuffer message = ByteBuffer.allocate(32 + 16 * columns.size());
    message.put((byte) 'R').putInt(oid).put(name(TextTables.SCHEMA)).put(name("t"));
    message.put((byte) relation.replicaIdentity()).putShort((short) columns.size());
    for (int i = 0; i < columns.size(); i++) {
      RelationMessage.Column column = columns.get(i);
      message.put((byte) (column.key() ? 1 : 0)).put(name("c" + i));
      message.putInt((int) column.typeOid()).putInt(column.typeModifier());
    }
    return message.flip();
  }

  private static byte[] name(String name) {
    return (name + "\0").getBytes(StandardCharsets.US_ASCII);
  }
}
