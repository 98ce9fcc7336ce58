package io.icewake.postgres.wal;

import io.debezium.connector.postgresql.PostgresType;
import io.debezium.connector.postgresql.TypeRegistry;
import java.sql.Connection;
import java.util.Set;
import org.postgresql.core.Oid;

/**
 * Tells Debezium that every column is text, so that values reach icewake as the server printed
 * them, and no type is looked up in a catalog that may be ahead of the WAL.
 */
public final class TextTypeRegistry extends TypeRegistry {
  private final PostgresType text;

  /** Debezium's registry reads the built-in types once, here. The connection is not kept in use. */
  public TextTypeRegistry(Connection connection) {
    super(new BorrowedConnection(connection), Set.of("pg_catalog"));
    this.text = super.get(Oid.TEXT);
  }

  @Override
  public PostgresType get(String schema, String name) {
    return text;
  }

  /** The registry's own constructor asks too, before there is a {@link #text}. */
  @Override
  public PostgresType get(int oid) {
    return text == null ? super.get(oid) : text;
  }
}
