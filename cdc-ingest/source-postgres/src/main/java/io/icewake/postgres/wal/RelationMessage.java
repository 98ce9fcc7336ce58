package io.icewake.postgres.wal;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.UncheckedIOException;
import java.util.List;

/**
 * What the log says of a table before its rows: pgoutput's Relation message.
 *
 * @param replicaIdentity as {@code pg_class.relreplident}: d, n, f or i
 * @param columns in the order of a row's values
 * @param partition for the one row with which the log introduces a partition, its OID; else 0
 * @param xid the transaction that wrote that row; else 0
 */
public record RelationMessage(
    String schema,
    String name,
    char replicaIdentity,
    List<Column> columns,
    long partition,
    long xid) {
  private static final String VERSION = "1:";
  private static final ObjectMapper JSON = new ObjectMapper();

  /**
   * One column.
   *
   * @param key whether it is part of the replica identity
   */
  public record Column(String name, long typeOid, int typeModifier, boolean key) {}

  public RelationMessage {
    columns = List.copyOf(columns);
  }

  public RelationMessage(String schema, String name, char replicaIdentity, List<Column> columns) {
    this(schema, name, replicaIdentity, columns, 0, 0);
  }

  public RelationMessage withPartition(long oid, long transaction) {
    return new RelationMessage(schema, name, replicaIdentity, columns, oid, transaction);
  }

  public RelationMessage withoutPartition() {
    return withPartition(0, 0);
  }

  /** Reads {@link #text}. */
  public static RelationMessage parse(String text) {
    if (!text.startsWith(VERSION)) {
      throw new IllegalArgumentException("Not a layout of a known version: " + text);
    }
    try {
      return JSON.readValue(text.substring(VERSION.length()), RelationMessage.class);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The form that {@link io.icewake.source.LogEvent.Row#layout} has. */
  public String text() {
    try {
      return VERSION + JSON.writeValueAsString(this);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
