package io.icewake.postgres.connection;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.postgres.connection.PostgresErrorCode.STANDBY_BEHIND;

import io.icewake.failure.OutageException;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.source.Finding;
import java.util.Optional;

/**
 * How far a standby has replayed its primary's WAL. Any thread may use it.
 *
 * <p>A standby changes its timeline with no break in any connection, when it or its primary is
 * promoted. Only the replication protocol tells that at once, so this keeps such a connection.
 */
public final class StandbyReplay {
  private static final String REPLAYED =
      "SELECT coalesce(pg_last_wal_replay_lsn(), '0/0'), pg_is_in_recovery()";
  private static final String STALLED =
      """
      SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver)
        OR pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn()
          AND pg_last_xact_replay_timestamp() < now() - interval '1 minute'
      """;

  private final SharedConnection replication;
  private volatile boolean wasStalled;

  private record Progress(long lsn, boolean inRecovery) {}

  /** Does not connect yet. */
  public StandbyReplay(PostgresConnections connections) {
    replication = new SharedConnection(connections::openWatchedReplication, connections::failure);
  }

  /**
   * The end of the last record that was replayed.
   *
   * @throws OutageException if the server is no longer a standby on that timeline
   */
  public WalPosition position(TimelineHistory server) {
    return replication.call(
        "look at the standby",
        connection -> {
          Progress progress =
              Queries.one(
                  connection,
                  REPLAYED,
                  row -> new Progress(WalPosition.parseLsn(row.getString(1)), row.getBoolean(2)));
          int timeline = Queries.one(connection, "IDENTIFY_SYSTEM", row -> row.getInt(2));
          if (!progress.inRecovery || timeline != server.timeline()) {
            throw new OutageException(
                SOURCE_UNAVAILABLE,
                "The standby or its primary was promoted, so icewake connects again.",
                "");
          }
          return server.at(progress.lsn);
        });
  }

  /** A warning if the standby was found cut off or far behind, by this call and the one before. */
  public Optional<Finding> stall() {
    boolean before = wasStalled;
    wasStalled = replication.call("look at the standby", with -> Queries.isTrue(with, STALLED));
    if (!before || !wasStalled) {
      return Optional.empty();
    }
    return Optional.of(
        Finding.warning(
            STANDBY_BEHIND,
            "The standby is not streaming from its primary, or replays over a minute behind it."
                + " The mirror is as old as the standby.",
            "See the standby's log, pg_stat_wal_receiver and pg_is_wal_replay_paused()."));
  }
}
