package io.icewake.postgres.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.postgres.wal.RelationMessage;
import io.icewake.source.LogEvent;
import io.icewake.source.LogEvent.Operation;
import io.icewake.source.TableName;
import io.icewake.writer.Unchanged;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Takes the server's real pgoutput messages from a slot, by SQL, exactly when a test asks. */
final class PgOutput {
  private final Connection connection;
  private final String slot;
  private final Map<Integer, RelationMessage> relations = new HashMap<>();
  private long xid;
  private int justDescribed;

  PgOutput(Connection connection, String slot) throws SQLException {
    this.connection = connection;
    this.slot = slot;
    Queries.execute(
        connection, "SELECT pg_create_logical_replication_slot('" + slot + "', 'pgoutput', true)");
  }

  List<LogEvent.TableEvent> drain() throws SQLException {
    List<LogEvent.TableEvent> events = new ArrayList<>();
    String query =
        "SELECT data FROM pg_logical_slot_get_binary_changes(?, NULL, NULL,"
            + " 'proto_version', '1', 'publication_names', 'pub')";
    for (ByteBuffer message :
        Queries.list(connection, query, row -> ByteBuffer.wrap(row.getBytes(1)), slot)) {
      byte kind = message.get();
      switch (kind) {
        case 'B' -> xid = Integer.toUnsignedLong(message.getInt(17));
        case 'R' -> relations.put(message.getInt(), relation(message));
        case 'I' -> events.add(row(Operation.INSERT, message));
        case 'U' -> events.add(row(Operation.UPDATE, message));
        case 'D' -> events.add(row(Operation.DELETE, message));
        case 'T' -> events.add(new LogEvent.Truncate(Integer.toString(message.getInt(6)), 0));
        default -> {}
      }
      justDescribed = kind == 'R' ? message.getInt(1) : 0;
    }
    return events;
  }

  private RelationMessage relation(ByteBuffer message) {
    String schema = string(message);
    String name = string(message);
    char identity = (char) message.get();
    List<RelationMessage.Column> columns = new ArrayList<>();
    for (int left = message.getShort(); left > 0; left--) {
      boolean key = message.get() != 0;
      columns.add(
          new RelationMessage.Column(string(message), message.getInt(), message.getInt(), key));
    }
    return new RelationMessage(new TableName(schema, name), identity, columns, null, xid);
  }

  private PgOutputRow row(Operation operation, ByteBuffer message) {
    int oid = message.getInt();
    Object[] before = null;
    Object[] after = null;
    while (message.hasRemaining()) {
      if (message.get() == 'N') {
        after = tuple(message);
      } else {
        before = tuple(message);
      }
    }
    RelationMessage schema = relations.get(oid);
    if (justDescribed != 0 && justDescribed != oid) {
      schema = schema.withPartition(new RelationMessage.Partition(justDescribed, xid));
    }
    return new PgOutputRow(
        Integer.toString(oid), 0, schema, operation, before, after, message.limit());
  }

  private static Object[] tuple(ByteBuffer message) {
    Object[] values = new Object[message.getShort()];
    for (int i = 0; i < values.length; i++) {
      byte kind = message.get();
      if (kind == 't') {
        byte[] text = new byte[message.getInt()];
        message.get(text);
        values[i] = new String(text, UTF_8);
      } else if (kind == 'u') {
        values[i] = Unchanged.VALUE;
      }
    }
    return values;
  }

  private static String string(ByteBuffer message) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (byte next = message.get(); next != 0; next = message.get()) {
      bytes.write(next);
    }
    return bytes.toString(UTF_8);
  }
}
