package io.icewake.plugin.database;

import io.icewake.failure.LogGapException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.jdbc.Queries;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The replication slot of PostgreSQL's connector, and the copies of it that {@code verify} reads.
 */
record PluginSlot(String name, PluginConnections connections) {
  private static final Logger LOG = LoggerFactory.getLogger(PluginSlot.class);
  private static final String COPY = "icewake_verify_";

  private static final String UNHURRIED =
      """
      SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('statement_timeout',
        'lock_timeout', 'transaction_timeout', 'idle_session_timeout', 'client_connection_check_interval')
      """;

  /** It sends nothing until it is done, so the server does not notice that its client has died. */
  private static final String GUARD =
      """
      DO $$ BEGIN
        PERFORM pg_advisory_xact_lock(%d);
        WHILE EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = '%2$s') LOOP
          BEGIN
            PERFORM pg_drop_replication_slot('%2$s');
          EXCEPTION WHEN object_in_use OR undefined_object THEN
            PERFORM pg_sleep(0.05);
          END;
        END LOOP;
      END $$
      """;

  private static final String GUARDED =
      """
      SELECT count(*) > 0 FROM pg_locks
      WHERE locktype = 'advisory' AND NOT granted AND (classid::int8 << 32 | objid::int8) = ?
      """;

  private static final String DROP =
      "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"
          + " WHERE database = current_database() AND ";

  private static final String ABANDONED =
      """
      NOT active AND slot_name ~ '^%1$s[0-9]+$' AND slot_name NOT IN (
        SELECT '%1$s' || (classid::int8 << 32 | objid::int8) FROM pg_locks WHERE locktype = 'advisory')
      """
          .formatted(COPY);

  /** PostgreSQL would start at the slot's own position, with no error, if that is later. */
  static boolean reaches(Connection connection, String slot, long lsn) throws SQLException {
    String sql =
        "SELECT count(*) > 0 FROM pg_replication_slots WHERE slot_name = ?"
            + " AND restart_lsn IS NOT NULL AND confirmed_flush_lsn - '0/0' <= ?";
    return Queries.isTrue(connection, sql, slot, lsn);
  }

  /**
   * The connector cannot read a temporary slot, which belongs to the session that made it. So the
   * copy is a lasting one. Before it is made, a second session starts to wait in the server for the
   * first one's lock. It drops the copy once it has that, whether or not this process still lives.
   */
  DatabaseQueries.SecondReader copy() {
    long lock = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    String copy = COPY + lock;
    Connection holder = connections.open(UNHURRIED, "SELECT pg_advisory_lock(" + lock + ")");
    Connection guard = connections.open(UNHURRIED);
    CompletableFuture<Void> dropped =
        CompletableFuture.runAsync(
            () -> guard(guard, GUARD.formatted(lock, copy)), PluginSlot::spawn);
    try {
      while (!Queries.isTrue(holder, GUARDED, lock)) {
        if (dropped.isDone()) {
          throw new SQLException("the session that would drop the copy has ended");
        }
      }
      if (!reaches(holder, name, Long.MAX_VALUE)) {
        throw new LogGapException(
            StandardErrorCode.SOURCE_LOG_GAP,
            "The slot " + name + " is gone.",
            "Run `icewake resync --all`.");
      }
      Queries.text(holder, "SELECT pg_copy_logical_replication_slot(?, ?)", name, copy);
    } catch (SQLException e) {
      connections.abort(holder);
      throw connections.failure("copy the slot " + name, e);
    }
    return new DatabaseQueries.SecondReader(
        Map.of("slot.name", copy, PluginPublication.MODE, "disabled"),
        () -> {
          connections.abort(holder);
          dropped.completeOnTimeout(null, 10, TimeUnit.SECONDS).join();
        });
  }

  /** A copy outlives its guard only if that was ended too, as by a restart of the server. */
  void dropAbandonedCopies(Connection connection) throws SQLException {
    Queries.execute(connection, DROP + ABANDONED);
  }

  /** Tells whether there was one that no connector was reading. */
  boolean dropIfIdle(Connection connection) throws SQLException {
    return !Queries.list(connection, DROP + "NOT active AND slot_name = ?", row -> 1, name)
        .isEmpty();
  }

  String teardown(Connection connection) throws SQLException {
    dropAbandonedCopies(connection);
    return Queries.list(connection, DROP + "slot_name = ?", row -> 1, name).isEmpty()
        ? "There is no slot " + name + "."
        : "Dropped the slot " + name + ".";
  }

  private void guard(Connection guard, String statement) {
    try {
      guard.setNetworkTimeout(Runnable::run, 0);
      Queries.execute(guard, statement);
    } catch (SQLException e) {
      LOG.debug("The session that drops a copy of the slot has ended");
    } finally {
      connections.abort(guard);
    }
  }

  private static void spawn(Runnable work) {
    Thread thread = new Thread(work, "icewake-slot-guard");
    thread.setDaemon(true);
    thread.start();
  }
}
