package io.icewake.postgres.connection;

import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A new slot waits for every open transaction that has written. This says for which. */
public final class SlotWaitReporter {
  private static final Logger LOG = LoggerFactory.getLogger(SlotWaitReporter.class);
  private static final int FIRST_SECONDS = 5;
  private static final int LATER_SECONDS = 60;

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
      for (int wait = FIRST_SECONDS;
          !done.await(wait, TimeUnit.SECONDS);
          wait = Math.min(2 * wait, LATER_SECONDS)) {
        try (Connection connection = connections.openWatched()) {
          Queries.list(connection, "SELECT unnest(pg_blocking_pids(?))", row -> row.getInt(1), pid)
              .forEach(SlotWaitReporter::report);
        }
      }
    } catch (SQLException | OutageException | SetupException e) {
      LOG.debug("Cannot see what a new slot waits for", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static void report(int blocker) {
    LOG.warn(
        "Reading tables must wait until {} ends.",
        blocker == 0
            ? "a prepared transaction (see pg_prepared_xacts)"
            : "the open transaction of the server's process "
                + blocker
                + " (see pg_stat_activity)");
  }
}
