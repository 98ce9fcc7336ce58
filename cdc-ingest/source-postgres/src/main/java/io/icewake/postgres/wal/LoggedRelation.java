package io.icewake.postgres.wal;

import io.debezium.relational.Table;

/**
 * A table as the WAL last described it.
 *
 * @param id its OID
 * @param table what Debezium is told of it: numbered text columns, and no key
 */
public record LoggedRelation(String id, RelationMessage message, Table table) {}
