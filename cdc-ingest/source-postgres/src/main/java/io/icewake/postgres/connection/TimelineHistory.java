package io.icewake.postgres.connection;

import static io.icewake.postgres.connection.PostgresErrorCode.POSTGRES_IS_STANDBY;
import static io.icewake.postgres.connection.PostgresErrorCode.STANDBY_BEHIND;

import io.icewake.failure.OutageException;
import io.icewake.failure.Problem;
import io.icewake.jdbc.Queries;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Which WAL a server writes: its cluster and database, and the timelines that led to its own.
 *
 * @param ancestors oldest first
 * @param standby whether it only replays that WAL
 */
public record TimelineHistory(
    long system, long database, int timeline, List<Ancestor> ancestors, boolean standby) {
  /** The first major version whose standby can decode its WAL. */
  public static final int DECODES_ON_STANDBY = 16;

  public static final Problem OLD_STANDBY =
      new Problem(
          POSTGRES_IS_STANDBY,
          "The server is a standby, whose log PostgreSQL can decode only from version 16.",
          "Point source.url at the primary, or upgrade.");

  /** An earlier timeline, which this server followed up to {@code end}. */
  public record Ancestor(int timeline, long end) {}

  /** Asks a replication connection. */
  public static TimelineHistory of(Connection replication) throws SQLException {
    boolean standby = PgSql.isStandby(replication);
    if (standby && PgSql.version(replication) < DECODES_ON_STANDBY) {
      // It may be about to be promoted.
      throw new OutageException(OLD_STANDBY, null);
    }
    String query = "SELECT oid FROM pg_database WHERE datname = current_database()";
    long database = Queries.one(replication, query, row -> row.getLong(1));
    TimelineHistory server =
        Queries.one(
            replication,
            "IDENTIFY_SYSTEM",
            row ->
                new TimelineHistory(
                    Long.parseUnsignedLong(row.getString(1)),
                    database,
                    row.getInt(2),
                    List.of(),
                    standby));
    if (server.timeline == 1) {
      return server;
    }
    String history =
        Queries.one(replication, "TIMELINE_HISTORY " + server.timeline, row -> row.getString(2));
    return new TimelineHistory(
        server.system, database, server.timeline, ancestors(history), standby);
  }

  private static List<Ancestor> ancestors(String history) {
    List<Ancestor> ancestors = new ArrayList<>();
    for (String line : history.lines().map(String::strip).toList()) {
      if (!line.isEmpty() && !line.startsWith("#")) {
        String[] fields = line.split("\\s+", 3);
        ancestors.add(new Ancestor(Integer.parseInt(fields[0]), WalPosition.parseLsn(fields[1])));
      }
    }
    return List.copyOf(ancestors);
  }

  /** Whether this server may have been a standby when its WAL reached an LSN. */
  public boolean mayHaveReplayed(long lsn) {
    return standby || (!ancestors.isEmpty() && lsn <= ancestors.get(ancestors.size() - 1).end);
  }

  public WalPosition at(long lsn) {
    return commit(lsn, 0);
  }

  /** The position names the timeline that wrote it, so that it reads the same after a failover. */
  public WalPosition commit(long lsn, long commitMicros) {
    for (Ancestor ancestor : ancestors) {
      if (lsn <= ancestor.end) {
        return new WalPosition(system, database, ancestor.timeline, lsn, commitMicros);
      }
    }
    return new WalPosition(system, database, timeline, lsn, commitMicros);
  }

  /**
   * Why the position is no part of this server's past, if it is not.
   *
   * @throws OutageException if it is a standby that may yet get there, as after its restart
   */
  public Optional<String> gap(WalPosition position, long endOfLog) {
    if (position.system() != system) {
      return Optional.of(
          "this is a different server (system identifier %s, not %s)"
              .formatted(Long.toUnsignedString(system), Long.toUnsignedString(position.system())));
    }
    if (position.database() != database) {
      return Optional.of(
          "this is a different database (OID %s, not %s)".formatted(database, position.database()));
    }
    if (standby && position.timeline() >= timeline && position.lsn() > endOfLog) {
      throw new OutageException(
          STANDBY_BEHIND,
          "The standby has replayed its log up to %s, and the mirror is at %s."
              .formatted(WalPosition.formatLsn(endOfLog), position),
          "If it will never get there, run `icewake resync --all`.");
    }
    if (position.timeline() == timeline) {
      return position.lsn() <= endOfLog
          ? Optional.empty()
          : Optional.of(
              "the server's log ends at %s, so it was restored to an earlier state"
                  .formatted(WalPosition.formatLsn(endOfLog)));
    }
    for (Ancestor ancestor : ancestors) {
      if (ancestor.timeline == position.timeline()) {
        return position.lsn() <= ancestor.end
            ? Optional.empty()
            : Optional.of(
                ("the server left timeline %s at %s, so it was restored, or promoted while it"
                        + " lagged")
                    .formatted(ancestor.timeline, WalPosition.formatLsn(ancestor.end)));
      }
    }
    return Optional.of(
        "the server's timeline %s does not descend from timeline %s"
            .formatted(timeline, position.timeline()));
  }

  /** How far a server has flushed its WAL, or a standby has replayed it. */
  public static long currentFlushLsn(Connection connection) throws SQLException {
    return WalPosition.queryLsn(
        connection,
        "SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END");
  }
}
