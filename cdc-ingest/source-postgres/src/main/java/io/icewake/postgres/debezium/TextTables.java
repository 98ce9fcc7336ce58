package io.icewake.postgres.debezium;

import io.debezium.connector.common.CdcSourceTaskContext;
import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.debezium.connector.postgresql.PostgresSchema;
import io.debezium.relational.CustomConverterRegistry;
import io.debezium.relational.Table;
import io.debezium.relational.TableId;
import io.icewake.postgres.wal.RelationCache;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Where the connector's decoder keeps the tables that it has read of. Each goes under its OID, with
 * text columns and no key, so that the connector converts no value and splits no update.
 */
final class TextTables extends PostgresSchema {
  /** No user can create a schema with this prefix, so the connector loads no real table. */
  static final String SCHEMA = "pg_icewake";

  private final RelationCache relations;
  private final PostgresSchema records;
  private final Map<Integer, Table> byOid = new HashMap<>();

  /** Takes the schema from which the connector makes its records. */
  @SuppressWarnings("NullAway") // The converters and topic names serve only that other schema.
  TextTables(PostgresConnectorConfig config, RelationCache relations, PostgresSchema records) {
    super(
        new CdcSourceTaskContext<>(config.getConfig(), config, Map.of()),
        null,
        null,
        null,
        new CustomConverterRegistry(List.of()));
    this.relations = relations;
    this.records = records;
  }

  /** Debezium's own description may have merged columns whose names differ only by quotes. */
  @Override
  public void applySchemaChangesForTable(int oid, Table described) {
    RelationCache.Relation relation = relations.withOid(oid);
    Table known = byOid.get(oid);
    if (known == null || known.columns().size() != relation.table().columns().size()) {
      Table table =
          relation.table().edit().tableId(new TableId(null, SCHEMA, relation.id())).create();
      records.refresh(table);
      byOid.put(oid, table);
    }
  }

  /** Never null, which would make the decoder drop the row. */
  @Override
  public Table tableFor(int oid) {
    return Objects.requireNonNull(byOid.get(oid), "The log has a row of an undescribed table");
  }
}
