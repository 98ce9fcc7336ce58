package io.icewake.postgres.replication;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.WalPosition;
import java.sql.Connection;
import java.sql.SQLException;

/** A transaction that changes no table, and that every reader of the log still gets. */
public final class WalHeartbeat {
  private WalHeartbeat() {}

  /** Returns an LSN after all earlier commits, and before the heartbeat's own. */
  public static long send(Connection connection) throws SQLException {
    return WalPosition.parseLsn(
        Queries.one(
            connection,
            "SELECT pg_logical_emit_message(true, 'icewake', ''::text)",
            row -> row.getString(1)));
  }
}
