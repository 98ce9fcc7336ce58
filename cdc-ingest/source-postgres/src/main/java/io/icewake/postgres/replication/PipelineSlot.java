package io.icewake.postgres.replication;

import static io.icewake.failure.StandardErrorCode.SOURCE_LOG_GAP;
import static io.icewake.failure.StandardErrorCode.SOURCE_MISCONFIGURED;
import static io.icewake.postgres.connection.PostgresErrorCode.SLOT_IN_USE;

import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.TimelineHistory;
import io.icewake.postgres.connection.WalPosition;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.Predicate;

/**
 * The pipeline's lasting slot. A slot cannot carry a comment, so only one with the default name
 * counts as icewake's own, to be dropped.
 */
public final class PipelineSlot {
  private static final int RELEASE_SECONDS = 5;
  private static final int CONFIRM_SECONDS = 2;

  private final String name;
  private final boolean own;
  private final boolean failover;

  public PipelineSlot(Settings settings, boolean failover) {
    this.name = settings.source().slot();
    this.own = name.equals("icewake_" + settings.name());
    this.failover = failover;
  }

  /** Takes a lock that lasts as long as the connection. */
  public boolean claim(Connection connection) throws SQLException {
    try {
      // The server needs a moment to end the session of an owner that was just killed.
      Queries.execute(
          connection,
          "SELECT set_config('lock_timeout', '500', true), pg_advisory_lock(hashtextextended(%s, 0))"
              .formatted(PgSql.literal("icewake slot " + name)));
      return true;
    } catch (SQLException e) {
      if (PublicationManager.LOCK_NOT_AVAILABLE.equals(e.getSQLState())) {
        return false;
      }
      throw e;
    }
  }

  /**
   * Makes the slot start at the present, which waits for transactions that are under way. The
   * caller holds the claim.
   *
   * @return the LSN at which it starts
   */
  public long establish(Connection connection) throws SQLException {
    Optional<ReplicationSlot> existing = idle(connection);
    if (existing.isPresent()) {
      if (!own) {
        return advance(connection, existing.get());
      }
      Queries.execute(connection, existing.get().dropSql());
    }
    stopIfClientDies(connection);
    boolean standby = PgSql.isStandby(connection);
    String options =
        failover && !standby && PgSql.version(connection) >= 17 ? ", failover => true" : "";
    String create =
        "SELECT lsn FROM pg_create_logical_replication_slot(?, 'pgoutput'" + options + ")";
    try {
      return WalPosition.queryLsn(connection, create, name);
    } catch (SQLException e) {
      // No query shows a standby its primary's setting.
      if (standby && String.valueOf(e.getMessage()).contains("wal_level")) {
        throw new SetupException(
            SOURCE_MISCONFIGURED,
            "wal_level is not logical on the primary, so the log does not carry rows.",
            "Set it to logical on the primary and on the standby, and restart both.",
            e);
      }
      throw e;
    }
  }

  /**
   * Checks that the slot still has everything after a position.
   *
   * @return how far it is confirmed
   */
  public long confirmedUpTo(Connection connection, WalPosition after) throws SQLException {
    return confirmed(idle(connection), after);
  }

  /** As {@link #confirmedUpTo}, for a slot that {@link #copy} made. */
  public long copyConfirmedUpTo(Connection connection, String copy, WalPosition after)
      throws SQLException {
    return confirmed(ReplicationSlot.find(connection, copy), after);
  }

  /** Makes a copy that only this connection can read, and that ends with it. Returns its name. */
  public String copy(Connection connection) throws SQLException {
    Optional<ReplicationSlot> slot = ReplicationSlot.find(connection, name);
    slot.ifPresent(PipelineSlot::requireUsable);
    if (slot.isEmpty() || slot.get().invalidated()) {
      throw new SetupException(
          SOURCE_LOG_GAP,
          "The slot " + name + " is gone or was invalidated.",
          "Run `icewake resync --all`.");
    }
    String copy = "icewake_held_" + UUID.randomUUID().toString().replace("-", "");
    Queries.execute(
        connection,
        "SELECT pg_copy_logical_replication_slot(%s, %s, true)"
            .formatted(PgSql.literal(name), PgSql.literal(copy)));
    return copy;
  }

  /**
   * Writes a transaction that changes no table, and that every reader of the WAL still gets.
   *
   * @return an LSN after all earlier commits, and before the heartbeat's own
   */
  public static long heartbeat(Connection connection) throws SQLException {
    return WalPosition.queryLsn(
        connection, "SELECT pg_logical_emit_message(true, 'icewake', ''::text)");
  }

  /** Waits briefly for an acknowledgement to arrive, and tells whether it did. */
  public boolean awaitConfirmed(Connection connection, long lsn) throws SQLException {
    return ReplicationSlot.await(connection, name, CONFIRM_SECONDS, slot -> slot.confirmed() >= lsn)
        .filter(slot -> slot.confirmed() >= lsn)
        .isPresent();
  }

  public OptionalLong retainedBytes(Connection connection) throws SQLException {
    return ReplicationSlot.find(connection, name)
        .filter(slot -> slot.inThisDatabase() && !slot.invalidated())
        .stream()
        .mapToLong(ReplicationSlot::retainedBytes)
        .findFirst();
  }

  public static OptionalLong capBytes(Connection connection) throws SQLException {
    String query = "SELECT pg_size_bytes(current_setting('max_slot_wal_keep_size'))";
    long cap = Queries.one(connection, query, row -> row.getLong(1));
    return cap < 0 ? OptionalLong.empty() : OptionalLong.of(cap);
  }

  /** Drops the slot if it is icewake's, and says what it did. The caller holds the claim. */
  public String teardown(Connection connection) throws SQLException {
    Optional<ReplicationSlot> slot = ReplicationSlot.find(connection, name);
    if (slot.isEmpty()) {
      return "There is no slot " + name + ".";
    }
    if (slot.get().fault().isPresent()) {
      return slot.get().fault().get().cause() + " It was left.";
    }
    if (!own) {
      return "Left the slot %s, which source.slot names. It holds back the log until you run: %s;"
          .formatted(name, slot.get().dropSql());
    }
    if (idle(connection).isPresent()) {
      Queries.execute(connection, slot.get().dropSql());
    }
    return "Dropped the slot " + name + ".";
  }

  private long confirmed(Optional<ReplicationSlot> found, WalPosition after) {
    ReplicationSlot slot = found.orElseThrow(() -> after.gap(name, "the slot does not exist"));
    if (slot.invalidated()) {
      throw after.gap(name, slot.invalidation());
    }
    if (slot.confirmed() > after.lsn()) {
      throw after.gap(name, "the slot has moved on to " + WalPosition.formatLsn(slot.confirmed()));
    }
    return slot.confirmed();
  }

  /** The slot once nobody reads it. The reader of an owner that was just killed soon ends. */
  private Optional<ReplicationSlot> idle(Connection connection) throws SQLException {
    Predicate<ReplicationSlot> settled = now -> now.activePid() == 0 || now.fault().isPresent();
    Optional<ReplicationSlot> slot =
        ReplicationSlot.await(connection, name, RELEASE_SECONDS, settled);
    slot.ifPresent(PipelineSlot::requireUsable);
    if (slot.isPresent() && slot.get().activePid() != 0) {
      throw new OutageException(
          SLOT_IN_USE,
          "The slot %s is in use by the server's process %s."
              .formatted(name, slot.get().activePid()),
          "Stop that reader, if it is not ending.");
    }
    return slot;
  }

  /** A standby with a copy of the slot may be about to be promoted. */
  private static void requireUsable(ReplicationSlot slot) {
    if (slot.synced()) {
      throw new OutageException(slot.fault().orElseThrow(), null);
    }
    if (slot.fault().isPresent()) {
      throw new SetupException(slot.fault().get());
    }
  }

  /** The slot's older WAL may be from before the publication, which pgoutput cannot decode. */
  private long advance(Connection connection, ReplicationSlot slot) throws SQLException {
    if (slot.invalidated()) {
      throw new SetupException(
          SOURCE_LOG_GAP,
          "The server invalidated the slot %s, and icewake does not drop a slot that source.slot names."
              .formatted(name),
          "Run `%s;` and then `icewake resync --all`.".formatted(slot.dropSql()));
    }
    if (!PgSql.isStandby(connection)) {
      heartbeat(connection);
    }
    String advance = "SELECT end_lsn FROM pg_replication_slot_advance(?, ?::pg_lsn)";
    String end = WalPosition.formatLsn(TimelineHistory.currentFlushLsn(connection));
    return WalPosition.queryLsn(connection, advance, name, end);
  }

  /** Else a killed icewake's wait for other transactions would keep the slot in use. */
  private static void stopIfClientDies(Connection connection) throws SQLException {
    try {
      Queries.execute(connection, "SET client_connection_check_interval = 1000");
    } catch (SQLException e) {
      String unsupportedOnThisSystem = "22023";
      if (!unsupportedOnThisSystem.equals(e.getSQLState())) {
        throw e;
      }
    }
  }
}
