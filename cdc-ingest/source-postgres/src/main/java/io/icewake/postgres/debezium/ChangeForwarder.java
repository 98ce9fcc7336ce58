package io.icewake.postgres.debezium;

import io.debezium.connector.postgresql.PostgresSchema;
import io.debezium.connector.postgresql.connection.LogicalDecodingMessage;
import io.debezium.connector.postgresql.connection.ReplicationMessage;
import io.debezium.connector.postgresql.connection.ReplicationMessage.Operation;
import io.debezium.connector.postgresql.connection.ReplicationStream.ReplicationMessageProcessor;
import io.debezium.connector.postgresql.connection.pgoutput.PgOutputReplicationMessage;
import io.debezium.relational.TableId;
import io.icewake.postgres.wal.LoggedRelation;
import io.icewake.postgres.wal.OversizedChange;
import io.icewake.postgres.wal.PgOutputDecoder;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Hands decoded messages to the connector, which makes one record of each. Every table goes under
 * its OID, with text columns and no key, so that the connector converts no value, splits no update
 * and looks nothing up in a catalog that may be ahead of the WAL.
 */
final class ChangeForwarder {
  /** No user can create a schema with this prefix, so the connector loads no real table. */
  static final String SCHEMA = "pg_icewake";

  private static final byte[] NO_CONTENT = new byte[0];
  private static final PendingRecords.Entry END = new PendingRecords.TransactionEnd();

  private final PgOutputDecoder decoder;
  private final PostgresSchema schema;
  private final PendingRecords pending;
  private final Map<String, Declared> declared = new HashMap<>();

  /** A table in the connector's schema. */
  private record Declared(String name, int columns) {}

  ChangeForwarder(PgOutputDecoder decoder, PostgresSchema schema, PendingRecords pending) {
    this.decoder = decoder;
    this.schema = schema;
    this.pending = pending;
  }

  PgOutputDecoder.Handler to(ReplicationMessageProcessor connector) {
    return new PgOutputDecoder.Handler() {
      @Override
      public void onChange(ReplicationMessage message) throws SQLException, InterruptedException {
        forward(message, connector);
      }

      @Override
      public void onOversized(OversizedChange change) throws SQLException, InterruptedException {
        mark(new PendingRecords.Placeholder(change), null, connector);
      }

      /** The connector's own transaction records would make every row's record dearer. */
      @Override
      public void onCommit(ReplicationMessage message) throws SQLException, InterruptedException {
        connector.process(message);
        mark(END, message.getCommitTime(), connector);
      }
    };
  }

  private void forward(ReplicationMessage change, ReplicationMessageProcessor connector)
      throws SQLException, InterruptedException {
    LoggedRelation relation = decoder.relation(change);
    boolean isRow = change.getOperation() != Operation.TRUNCATE;
    // The connector would drop a row with no columns.
    if (isRow && (relation.message().columns().isEmpty() || decoder.hasMisreadValue(change))) {
      mark(new PendingRecords.Placeholder(decoder.event(change)), null, connector);
      return;
    }
    pending.add(
        new PendingRecords.TableChange(
            relation.id(), decoder.schema(relation), decoder.messageBytes()));
    connector.process(
        new PgOutputReplicationMessage(
            change.getOperation(),
            declare(relation),
            change.getCommitTime(),
            change.getTransactionId().orElseThrow(),
            change.getOldTupleList(),
            change.getNewTupleList()));
  }

  /** Has the connector make a message record, which carries only its offset. */
  private void mark(
      PendingRecords.Entry entry, @Nullable Instant time, ReplicationMessageProcessor connector)
      throws SQLException, InterruptedException {
    pending.add(entry);
    connector.process(
        new LogicalDecodingMessage(Operation.MESSAGE, time, null, true, "icewake", NO_CONTENT));
  }

  private String declare(LoggedRelation relation) {
    int columns = relation.message().columns().size();
    Declared known = declared.get(relation.id());
    if (known == null || known.columns != columns) {
      TableId id = new TableId(null, SCHEMA, relation.id());
      schema.refresh(relation.table().edit().tableId(id).create());
      known = new Declared(id.toString(), columns);
      declared.put(relation.id(), known);
    }
    return known.name;
  }
}
