package io.icewake.postgres.connection;

import io.icewake.failure.Backoff;
import io.icewake.failure.ProblemException;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A new slot waits for every open transaction that has written. This says for which, or on a
 * standby what else it waits for.
 */
public final class SlotWaitReporter {
  private static final Logger LOG = LoggerFactory.getLogger(SlotWaitReporter.class);
  private static final Backoff REPORTS = new Backoff(Duration.ofSeconds(5), Duration.ofMinutes(1));

  private SlotWaitReporter() {}

  /** Runs work that makes a slot on this connection, and logs what holds it up. */
  public static <T> T during(
      PostgresConnections connections, Connection connection, SharedConnection.Work<T> work)
      throws SQLException {
    int pid = connection.unwrap(PGConnection.class).getBackendPID();
    CountDownLatch done = new CountDownLatch(1);
    Thread watcher = new Thread(() -> watch(connections, pid, done), "icewake-slot-wait");
    watcher.setDaemon(true);
    watcher.start();
    try {
      return work.with(connection);
    } finally {
      done.countDown();
    }
  }

  private static void watch(PostgresConnections connections, int pid, CountDownLatch done) {
    try {
      for (int i = 0; !done.await(REPORTS.delay(i).toMillis(), TimeUnit.MILLISECONDS); i++) {
        try (Connection connection = connections.openWatched()) {
          if (PgSql.isStandby(connection)) {
            LOG.warn(
                "A new slot on a standby waits until the primary has logged its running transactions,"
                    + " and those have ended. A quiet primary logs them only when asked, so run"
                    + " there: SELECT pg_log_standby_snapshot();");
          }
          Queries.list(connection, "SELECT unnest(pg_blocking_pids(?))", row -> row.getInt(1), pid)
              .forEach(SlotWaitReporter::report);
        }
      }
    } catch (SQLException | ProblemException e) {
      LOG.debug("Cannot see what a new slot waits for", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static void report(int blocker) {
    String transaction =
        blocker == 0
            ? "a prepared transaction (see pg_prepared_xacts)"
            : "the open transaction of the server's process " + blocker + " (see pg_stat_activity)";
    LOG.warn("Reading tables must wait until {} ends.", transaction);
  }
}
