package io.icewake.postgres.replication;

import static io.icewake.failure.StandardErrorCode.SOURCE_LOG_GAP;
import static io.icewake.failure.StandardErrorCode.SOURCE_MISCONFIGURED;
import static io.icewake.failure.StandardErrorCode.SOURCE_PRIVILEGE_MISSING;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNSUPPORTED;
import static io.icewake.postgres.connection.PostgresErrorCode.SLOT_UNCAPPED;

import io.icewake.failure.ErrorCode;
import io.icewake.failure.Problem;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.SynchronousStandbys;
import io.icewake.postgres.connection.TimelineHistory;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Whether a server can serve a pipeline: its version, settings, privileges and slot. */
public final class PostgresServerChecks {
  private static final int OLDEST = 14;
  private static final int NEWEST = 18;

  /**
   * Before these minor releases, a transaction that wrote to a table while it was being published
   * could make the sender leave out that table's later changes.
   */
  private static final Map<Integer, Integer> FIRST_SOUND_RELEASE =
      Map.of(14, 18, 15, 13, 16, 9, 17, 5);

  /** One for the WAL, and one for a copy. {@code verify} takes a third. */
  private static final int SLOTS_NEEDED = 2;

  private static final String OTHERS_SLOTS =
      "SELECT count(*) FROM pg_replication_slots WHERE slot_name <> ? AND NOT temporary";
  private static final String OTHERS_SENDERS =
      "SELECT count(*) FROM pg_stat_replication WHERE usename <> current_user";
  private static final String STANDBYS =
      "SELECT count(*) FROM pg_replication_slots WHERE slot_type = 'physical' AND active";
  private static final String DENIED_FUNCTIONS =
      """
      SELECT oid::regprocedure FROM pg_proc
      WHERE proname = 'pg_logical_emit_message' AND NOT has_function_privilege(oid, 'EXECUTE')
      """;

  private final Connection connection;
  private final String slot;
  private final boolean standby;
  private final List<Finding> findings = new ArrayList<>();

  private PostgresServerChecks(Connection connection, String slot) throws SQLException {
    this.connection = connection;
    this.slot = slot;
    this.standby = PgSql.isStandby(connection);
  }

  /** Whether the other checks, and the discovery of tables, can run on this server at all. */
  public static boolean isSupported(Connection connection) throws SQLException {
    return PgSql.version(connection) >= OLDEST;
  }

  /** Makes every check. Changes nothing. */
  public static List<Finding> run(Connection connection, String slot) throws SQLException {
    PostgresServerChecks checks = new PostgresServerChecks(connection, slot);
    checks.version();
    if (isSupported(connection)) {
      PgRole role = PgRole.of(connection);
      checks.standby();
      checks.walLevel(role);
      checks.privileges(role);
      checks.room("max_replication_slots", "replication slots", SLOTS_NEEDED, OTHERS_SLOTS, slot);
      // One more watches a standby's timeline.
      checks.room(
          "max_wal_senders",
          "log senders",
          SLOTS_NEEDED + (checks.standby ? 1 : 0),
          OTHERS_SENDERS);
      checks.slot();
      checks.cap();
      checks.standbys();
      SynchronousStandbys.conflict(connection).ifPresent(checks.findings::add);
    }
    return checks.standby
        ? checks.findings.stream().map(PostgresServerChecks::forStandby).toList()
        : checks.findings;
  }

  static boolean losesAddedTables(Connection connection) throws SQLException {
    return connection.getMetaData().getDatabaseMinorVersion()
        < FIRST_SOUND_RELEASE.getOrDefault(PgSql.version(connection), 0);
  }

  private void version() throws SQLException {
    int major = PgSql.version(connection);
    String server =
        "PostgreSQL " + major + "." + connection.getMetaData().getDatabaseMinorVersion();
    if (major < OLDEST) {
      error(SOURCE_UNSUPPORTED, server + " is too old.", "Upgrade to " + OLDEST + " or later.");
    } else if (major > NEWEST) {
      warn(
          SOURCE_UNSUPPORTED,
          server + " is newer than " + NEWEST + ", the last that icewake was tested with.",
          "Check the mirror with `icewake verify`.");
    } else if (losesAddedTables(connection)) {
      warn(
          SOURCE_UNSUPPORTED,
          server
              + " can lose changes to a table that is published while it is written to, so icewake"
              + " holds up a table's writers for up to 0.1 s when it adds it.",
          "Upgrade to %s.%s or later.".formatted(major, FIRST_SOUND_RELEASE.get(major)));
    } else {
      ok(server + " is supported.");
    }
  }

  /** The script is for the primary, so a change of the standby's own settings is left out of it. */
  private static Finding forStandby(Finding finding) {
    if (finding.sql().stream().noneMatch(sql -> sql.startsWith("ALTER SYSTEM"))) {
      return finding;
    }
    return finding
        .withFix(finding.fix() + " On the standby: " + String.join("; ", finding.sql()) + ";")
        .withSql(List.of());
  }

  private void standby() throws SQLException {
    if (!standby) {
      return;
    }
    if (PgSql.version(connection) < TimelineHistory.DECODES_ON_STANDBY) {
      findings.add(Finding.of(Severity.ERROR, TimelineHistory.OLD_STANDBY));
      return;
    }
    ok("The server is a standby, so what `icewake check --sql` prints is for its primary.");
    String risk =
        " the primary can remove rows that the slot needs, and every table must then be copied again.";
    if (!setting("hot_standby_feedback").equals("on")) {
      warn(
          SOURCE_MISCONFIGURED,
          "hot_standby_feedback is off, so" + risk,
          "Turn it on.",
          "ALTER SYSTEM SET hot_standby_feedback = on",
          "SELECT pg_catalog.pg_reload_conf()");
    } else if (setting("primary_slot_name").isEmpty()) {
      warn(
          SOURCE_MISCONFIGURED,
          "The standby has no primary_slot_name, so while it is disconnected" + risk,
          "Make a physical slot on the primary, and name it in that setting on the standby.");
    } else {
      ok("hot_standby_feedback is on, through a slot of the primary.");
    }
  }

  private void walLevel(PgRole role) throws SQLException {
    String level = setting("wal_level");
    String fault = "wal_level is " + level + ", so the log does not carry rows.";
    if (level.equals("logical")) {
      ok("wal_level is logical.");
    } else if (role.onRds()) {
      error(
          SOURCE_MISCONFIGURED,
          fault,
          "Set rds.logical_replication to 1 in the parameter group, and restart the server.");
    } else {
      error(
          SOURCE_MISCONFIGURED,
          fault,
          standby
              ? "Set it to logical here and on the primary, and restart both."
              : "Set it to logical, and restart the server.",
          "ALTER SYSTEM SET wal_level = logical");
    }
  }

  private void privileges(PgRole role) throws SQLException {
    if (role.replicates()) {
      ok(role.name() + " may read the log.");
    } else {
      error(
          SOURCE_PRIVILEGE_MISSING,
          role.name() + " may not read the log.",
          "Give the role the replication privilege.",
          role.grantReplicationSql());
    }
    for (String function : Queries.list(connection, DENIED_FUNCTIONS, row -> row.getString(1))) {
      error(
          SOURCE_PRIVILEGE_MISSING,
          role.name() + " may not call " + function + ", which writes heartbeats.",
          "Grant EXECUTE on it.",
          "GRANT EXECUTE ON FUNCTION pg_catalog.%s TO %s"
              .formatted(function, PgSql.identifier(role.name())));
    }
  }

  private void room(
      String setting, String things, int needed, String othersQuery, Object... parameters)
      throws SQLException {
    int others = Queries.one(connection, othersQuery, row -> row.getInt(1), parameters);
    int free = Integer.parseInt(setting(setting)) - others;
    String room = "%s leaves room for %s %s".formatted(setting, free, things);
    if (free > needed) {
      ok(room + ".");
      return;
    }
    String cause = "%s. icewake needs %s, and `verify` one more.".formatted(room, needed);
    findings.add(
        Finding.warning(SOURCE_MISCONFIGURED, cause, "Raise it, and restart the server.")
            .withSeverity(free < needed ? Severity.ERROR : Severity.WARNING)
            .withSql(List.of("ALTER SYSTEM SET %s = %s".formatted(setting, others + 10))));
  }

  private void slot() throws SQLException {
    Optional<ReplicationSlot> found = ReplicationSlot.find(connection, slot);
    Optional<Problem> fault = found.flatMap(ReplicationSlot::fault);
    if (fault.isPresent()) {
      findings.add(Finding.of(Severity.ERROR, fault.get()));
    } else if (found.isPresent() && found.get().invalidated()) {
      // No error, since that would also stop the command that fixes it.
      warn(
          SOURCE_LOG_GAP,
          "The slot %s cannot be read: %s.".formatted(slot, found.get().invalidation()),
          "Run `icewake resync --all`.");
    } else {
      ok("The slot " + slot + (found.isPresent() ? " exists." : " does not exist yet."));
    }
  }

  private void cap() throws SQLException {
    String cap = setting("max_slot_wal_keep_size");
    if (cap.equals("-1")) {
      warn(
          SLOT_UNCAPPED,
          "Nothing caps the log that the server keeps while icewake is down, so its disk can fill.",
          "Set max_slot_wal_keep_size to what the disk can spare.",
          "ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'",
          "SELECT pg_catalog.pg_reload_conf()");
    } else {
      ok("max_slot_wal_keep_size caps the slot's log at " + cap + ".");
    }
  }

  private void standbys() throws SQLException {
    if (!standby
        && PgSql.version(connection) >= 17
        && setting("synchronized_standby_slots").isEmpty()
        && Queries.one(connection, STANDBYS, row -> row.getInt(1)) > 0) {
      warn(
          SOURCE_MISCONFIGURED,
          "The mirror can get ahead of this server's standbys, and then needs"
              + " `icewake resync --all` after a failover.",
          "List the standbys' slots in synchronized_standby_slots.");
    }
  }

  private String setting(String name) throws SQLException {
    return Queries.text(connection, "SELECT current_setting(?)", name);
  }

  private void ok(String message) {
    findings.add(Finding.ok(message));
  }

  private void warn(ErrorCode code, String cause, String fix, String... sql) {
    findings.add(Finding.warning(code, cause, fix).withSql(List.of(sql)));
  }

  private void error(ErrorCode code, String cause, String fix, String... sql) {
    findings.add(Finding.error(code, cause, fix).withSql(List.of(sql)));
  }
}
