package io.icewake.postgres.snapshot;

import io.icewake.failure.Backoff;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.WalPosition;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * A standby's snapshot at a known LSN, with no slot. A new slot there would wait for the primary to
 * log its running transactions, which a quiet primary never does.
 *
 * <p>A standby shows commits in the order of the WAL. If all that it has received after a snapshot
 * is what it had replayed before, then no record was replayed in between, or was half done.
 */
final class StandbySnapshot {
  private static final Duration PATIENCE = Duration.ofSeconds(3);
  private static final Backoff TRIES = new Backoff(Duration.ofMillis(1), Duration.ofMillis(10));

  // One round trip, so that a busy primary still leaves gaps that are long enough.
  private static final String BEGIN =
      """
      BEGIN; SELECT set_config('icewake.replayed', pg_last_wal_replay_lsn()::text, false); COMMIT;
      BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
      SELECT set_config('icewake.received', pg_last_wal_receive_lsn()::text, true)
      """;

  // With no receiver, the standby may replay from an archive.
  private static final String AT_REST =
      """
      SELECT current_setting('icewake.replayed') FROM pg_stat_wal_receiver
      WHERE current_setting('icewake.replayed') = nullif(current_setting('icewake.received'), '')
      """;

  private StandbySnapshot() {}

  /**
   * Begins a transaction, and returns the LSN of its snapshot.
   *
   * @return empty, with no transaction, if the server is a primary or its replay never rests
   */
  static Optional<Long> begin(Connection connection) throws SQLException {
    long start = System.nanoTime();
    for (int tries = 0;
        System.nanoTime() - start < PATIENCE.toNanos() && PgSql.isStandby(connection);
        tries++) {
      Queries.execute(connection, BEGIN);
      Optional<String> lsn = Queries.first(connection, AT_REST, row -> row.getString(1));
      if (lsn.isPresent()) {
        connection.setAutoCommit(false);
        return lsn.map(WalPosition::parseLsn);
      }
      Queries.execute(connection, "ROLLBACK");
      LockSupport.parkNanos(TRIES.delay(tries).toNanos());
    }
    return Optional.empty();
  }
}
