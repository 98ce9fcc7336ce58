package io.icewake.postgres.replication;

import static io.icewake.postgres.connection.PostgresErrorCode.POSTGRES_IS_STANDBY;
import static io.icewake.postgres.connection.PostgresErrorCode.SLOT_UNUSABLE;

import io.icewake.failure.Backoff;
import io.icewake.failure.Problem;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.WalPosition;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/**
 * A replication slot as the server lists it.
 *
 * @param inThisDatabase whether it is a logical slot of this database
 * @param plain whether it decodes with pgoutput, and only committed transactions
 * @param activePid the process that uses it, or 0
 * @param invalidated whether the server has removed WAL that it needs
 * @param conflicted whether a standby has invalidated it, since the primary removed rows that it
 *     needs
 * @param synced whether it is a standby's copy of its primary's slot, which nobody can read
 * @param retainedBytes how much WAL it holds back
 */
record ReplicationSlot(
    String name,
    boolean inThisDatabase,
    boolean plain,
    int activePid,
    boolean invalidated,
    boolean conflicted,
    boolean synced,
    long confirmed,
    long retainedBytes) {
  private static final Backoff POLLS = new Backoff(Duration.ofMillis(1), Duration.ofMillis(100));
  private static final String QUERY =
      """
      SELECT database = current_database(), plugin = 'pgoutput' AND NOT two_phase, active_pid,
        wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
        coalesce(confirmed_flush_lsn, '0/0'),
        (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END
          - restart_lsn)::int8,
        to_jsonb(s) ->> 'conflicting' = 'true', to_jsonb(s) ->> 'synced' = 'true' AND pg_is_in_recovery()
      FROM pg_replication_slots s WHERE slot_name = ?
      """;

  static Optional<ReplicationSlot> find(Connection connection, String name) throws SQLException {
    return Queries.first(
        connection,
        QUERY,
        row ->
            new ReplicationSlot(
                name,
                row.getBoolean(1),
                row.getBoolean(2),
                row.getInt(3),
                row.getBoolean(4) || row.getBoolean(7),
                row.getBoolean(7),
                row.getBoolean(8),
                WalPosition.parseLsn(row.getString(5)),
                row.getLong(6)),
        name);
  }

  /** As {@link #find}, once the slot is gone or meets the condition, or the time is over. */
  static Optional<ReplicationSlot> await(
      Connection connection, String name, int seconds, Predicate<ReplicationSlot> condition)
      throws SQLException {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
    for (int waits = 0; ; waits++) {
      Optional<ReplicationSlot> slot = find(connection, name);
      if (slot.isEmpty()
          || condition.test(slot.get())
          || System.nanoTime() - deadline > 0
          || Thread.currentThread().isInterrupted()) {
        return slot;
      }
      LockSupport.parkNanos(POLLS.delay(waits).toNanos());
    }
  }

  /** Why icewake cannot read this slot, whatever its position. */
  Optional<Problem> fault() {
    if (synced) {
      return Optional.of(
          new Problem(
              POSTGRES_IS_STANDBY,
              "The server is a standby, and the slot " + name + " is its copy of the primary's.",
              "Point source.url at the primary, or promote the standby. To read from the standby, give"
                  + " this pipeline another name."));
    }
    if (inThisDatabase && plain) {
      return Optional.empty();
    }
    String cause =
        inThisDatabase
            ? " does not use pgoutput, or has two_phase on."
            : " belongs to another database or to a standby.";
    String fix = "Give this pipeline another name, or set source.slot.";
    return Optional.of(new Problem(SLOT_UNUSABLE, "The slot " + name + cause, fix));
  }

  /** Why it is {@link #invalidated}. */
  String invalidation() {
    return conflicted
        ? "the standby invalidated the slot in a conflict with recovery, which hot_standby_feedback"
            + " and primary_slot_name prevent while the primary's wal_level stays logical"
        : "the server invalidated the slot and removed its log";
  }

  String dropSql() {
    return "SELECT pg_drop_replication_slot(" + PgSql.literal(name) + ")";
  }
}
