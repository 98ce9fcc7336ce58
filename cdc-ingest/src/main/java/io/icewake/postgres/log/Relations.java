package io.icewake.postgres.log;

import io.debezium.connector.common.CdcSourceTaskContext;
import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.debezium.connector.postgresql.PostgresSchema;
import io.debezium.relational.Column;
import io.debezium.relational.CustomConverterRegistry;
import io.debezium.relational.Table;
import io.debezium.relational.TableEditor;
import io.debezium.relational.TableId;
import io.icewake.postgres.connect.Layout;
import io.icewake.source.TableName;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The tables as the log has described them, for Debezium's decoder to look up.
 *
 * <p>Relation messages are read here because the decoder would discard their type modifiers and key
 * flags, query today's catalog, and fail on column names that differ only by case. It sees each
 * table under its OID with numbered text columns, so no user's name can upset it.
 */
final class Relations extends PostgresSchema {
  private final Map<Integer, Relation> byOid = new HashMap<>();
  private final Map<String, Relation> byDebeziumName = new HashMap<>();

  record Relation(String id, TableName name, String layout, Table table) {}

  @SuppressWarnings("NullAway") // The converters and topic names serve only Connect records.
  Relations(PostgresConnectorConfig config) {
    super(
        new CdcSourceTaskContext<>(config.getConfig(), config, Map.of()),
        null,
        null,
        null,
        new CustomConverterRegistry(List.of()));
  }

  /** Takes a Relation message, and returns the OID that it describes. */
  int describe(ByteBuffer message) {
    message.get();
    int oid = message.getInt();
    String id = Integer.toUnsignedString(oid);
    TableName name = new TableName(string(message), string(message));
    char identity = (char) message.get();
    int count = message.getShort();
    List<Layout.Column> columns = new ArrayList<>();
    TableEditor table = Table.editor().tableId(new TableId(null, null, id));
    for (int i = 0; i < count; i++) {
      boolean key = (message.get() & 1) != 0;
      columns.add(
          new Layout.Column(
              string(message), Integer.toUnsignedLong(message.getInt()), message.getInt(), key));
      table.addColumn(Column.editor().name("c" + i).type("text", "text").optional(true).create());
    }
    String layout = new Layout(name.schema(), name.table(), identity, columns).text();
    put(oid, new Relation(id, name, layout, table.create()));
    return oid;
  }

  /** Names a partition in the layout of its root's next rows. */
  void notePartition(int rootOid, int partitionOid) {
    Relation root = withOid(rootOid);
    Layout plain = Layout.parse(root.layout);
    Layout layout =
        new Layout(
            plain.schema(),
            plain.name(),
            plain.replicaIdentity(),
            plain.columns(),
            Integer.toUnsignedLong(partitionOid));
    put(rootOid, new Relation(root.id, root.name, layout.text(), root.table));
  }

  private void put(int oid, Relation relation) {
    byOid.put(oid, relation);
    byDebeziumName.put(relation.table.id().toDoubleQuotedString(), relation);
  }

  /** Never null, which would make the decoder drop the row in silence. */
  @Override
  public Table tableFor(int oid) {
    return withOid(oid).table;
  }

  Relation withOid(int oid) {
    return Objects.requireNonNull(byOid.get(oid), "The log has a row of an undescribed table");
  }

  Relation named(String debeziumName) {
    return Objects.requireNonNull(byDebeziumName.get(debeziumName), debeziumName);
  }

  private static String string(ByteBuffer message) {
    int length = 0;
    while (message.get(message.position() + length) != 0) {
      length++;
    }
    byte[] bytes = new byte[length];
    message.get(bytes).get();
    return new String(bytes, StandardCharsets.UTF_8);
  }
}
