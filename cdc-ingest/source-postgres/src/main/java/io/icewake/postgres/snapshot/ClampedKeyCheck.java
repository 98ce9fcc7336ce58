package io.icewake.postgres.snapshot;

import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.types.ClampedKeys;
import io.icewake.source.ScanException;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a copy in which a clamped infinity gives two rows one key. The server is asked once, and
 * only if a copied key is at a limit of time. Any thread may use it.
 */
final class ClampedKeyCheck {
  private final TableName name;
  private final PostgresDetails details;
  private final CopyChunkPlanner table;
  private final ClampedKeys keys;
  private volatile boolean possible;
  private @Nullable Boolean found;

  ClampedKeyCheck(TableName name, PostgresDetails details, CopyChunkPlanner table) {
    this.name = name;
    this.details = details;
    this.table = table;
    this.keys = details.clampedKeys();
  }

  /** Looks at a copied row, and returns it. */
  @Nullable Object[] watch(@Nullable Object[] row) {
    if (!possible && keys.mayCollide(row)) {
      possible = true;
    }
    return row;
  }

  /** Call it at the end of each chunk. */
  synchronized void requireNone(Connection connection) throws SQLException {
    if (found == null && possible) {
      found = ValueQueries.keysCollide(connection, table, details);
    }
    if (Boolean.TRUE.equals(found)) {
      throw new ScanException(ClampedKeys.COLLISION.prefixed("Cannot copy " + name + ": "), false);
    }
  }
}
