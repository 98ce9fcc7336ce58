package io.icewake.postgres.setup;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.connect.LogPosition;
import java.sql.Connection;
import java.sql.SQLException;

/** A transaction that changes no table, and that every reader of the log still gets. */
public final class Heartbeat {
  private Heartbeat() {}

  /** Returns an LSN after all earlier commits, and before the heartbeat's own. */
  public static long send(Connection connection) throws SQLException {
    return LogPosition.parseLsn(
        Queries.one(
            connection,
            "SELECT pg_logical_emit_message(true, 'icewake', ''::text)",
            row -> row.getString(1)));
  }
}
