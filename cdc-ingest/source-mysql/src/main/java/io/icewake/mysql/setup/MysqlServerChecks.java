package io.icewake.mysql.setup;

import static io.icewake.failure.StandardErrorCode.SOURCE_MISCONFIGURED;
import static io.icewake.failure.StandardErrorCode.SOURCE_PRIVILEGE_MISSING;
import static io.icewake.mysql.connection.MysqlErrorCode.BINLOG_NOT_DURABLE;
import static io.icewake.mysql.connection.MysqlErrorCode.BINLOG_RETENTION_UNSAFE;

import io.icewake.failure.ErrorCode;
import io.icewake.jdbc.Queries;
import io.icewake.mysql.binlog.BinlogContinuity;
import io.icewake.mysql.catalog.UserGrants;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.position.BinlogStatus;
import io.icewake.source.Finding;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Checks the server's settings and the user's privileges. */
public final class MysqlServerChecks {
  private static final long SHORT_RETENTION_SECONDS = Duration.ofDays(1).toSeconds();
  private static final String HAS_RDS_SETTINGS =
      "SELECT 1 FROM information_schema.tables WHERE table_schema = 'mysql' AND table_name = 'rds_configuration'";
  private static final String RDS_RETENTION =
      "SELECT value FROM mysql.rds_configuration WHERE name = 'binlog retention hours'";

  private final Connection connection;
  private final ServerInfo server;
  private final String database;
  private final Map<String, String> variables;
  private final List<Finding> findings = new ArrayList<>();

  public MysqlServerChecks(Connection connection, ServerInfo server, String database)
      throws SQLException {
    this.connection = connection;
    this.server = server;
    this.database = database;
    variables =
        MysqlSql.show(
            connection,
            "GLOBAL VARIABLES",
            "basedir",
            "log_bin",
            "binlog_format",
            "binlog_row_image",
            "binlog_row_value_options",
            "binlog_expire_logs_seconds",
            "gtid_mode",
            "sync_binlog",
            "innodb_flush_log_at_trx_commit",
            "log_slave_updates",
            "log_replica_updates");
  }

  /** The errors that keep the binlog from carrying every change, which may arise at any time. */
  public List<Finding> ofLog() throws SQLException {
    if (!is("log_bin", "ON")) {
      error(
          SOURCE_MISCONFIGURED,
          "The server's binary log is off.",
          "Set log_bin and server_id in its configuration, and restart it.");
      return findings;
    }
    require("binlog_format", "ROW", "the log has statements in place of rows");
    require("binlog_row_image", "FULL", "the log has only some columns of a row");
    require("binlog_row_value_options", "", "the log has only parts of JSON values");
    try {
      filters();
      replica();
    } catch (SQLException e) {
      if (!MysqlErrors.isDenied(e)) {
        throw e;
      }
      String privilege = server.isMariadb() ? "BINLOG MONITOR" : "REPLICATION CLIENT";
      error(
          SOURCE_PRIVILEGE_MISSING,
          "The user may not see where the binary log stands.",
          "Grant " + privilege + ".",
          UserGrants.read(connection, database).grant(privilege, "*.*"));
    }
    return findings;
  }

  /** Everything, with a line for what is in order too. */
  public List<Finding> all(BinlogContinuity log) throws SQLException {
    UserGrants grants = UserGrants.read(connection, database);
    if (ofLog().isEmpty()) {
      findings.add(Finding.ok(server + " logs whole rows."));
    }
    if (is("log_bin", "ON")) {
      reading(log, grants);
      if (isRds()) {
        retentionOnRds(grants);
      } else {
        retention();
      }
      durability();
    }
    locks(grants);
    if (!server.isMariadb() && !is("gtid_mode", "ON")) {
      findings.add(
          Finding.ok("gtid_mode is not ON, so a switch to another server would need a new copy."));
    }
    return findings;
  }

  private void require(String variable, String value, String otherwise) {
    if (variables.containsKey(variable) && !is(variable, value)) {
      error(
          SOURCE_MISCONFIGURED,
          "%s is %s, so %s.".formatted(variable, variables.get(variable), otherwise),
          "Set it to '%s', %sand let the applications connect anew."
              .formatted(value, server.isMariadb() ? "in the configuration file too, " : ""),
          "SET %s %s = '%s'".formatted(server.isMariadb() ? "GLOBAL" : "PERSIST", variable, value));
    }
  }

  /** A filter judges DDL by the session's database, and not by that of the table. */
  private void filters() throws SQLException {
    Queries.RowReader<Boolean> filtered = row -> !(row.getString(3) + row.getString(4)).isEmpty();
    if (Queries.list(connection, BinlogStatus.statusStatement(server), filtered).contains(true)) {
      error(
          SOURCE_MISCONFIGURED,
          "binlog_do_db or binlog_ignore_db is set, so the binary log may lack changes of %s, such as a TRUNCATE that is run from another default database."
              .formatted(database),
          "Remove the filter from the server's configuration, and restart it. Replicas can filter for themselves with replicate_wild_ignore_table.");
    }
  }

  private void replica() throws SQLException {
    if (is("log_slave_updates", "ON") || is("log_replica_updates", "ON")) {
      return;
    }
    String show = server.release() < 8_00_22 ? "SHOW SLAVE STATUS" : "SHOW REPLICA STATUS";
    String running = server.release() < 8_00_22 ? "Slave_SQL_Running" : "Replica_SQL_Running";
    boolean applies =
        server.isMariadb()
            ? !MysqlSql.show(connection, "GLOBAL STATUS", "slaves_running").containsValue("0")
            : Queries.list(connection, show, row -> row.getString(running)).contains("Yes");
    if (applies) {
      error(
          SOURCE_MISCONFIGURED,
          "The server is a replica, and does not log what it takes from its primary.",
          "Connect to the primary, or turn %s on and restart the server."
              .formatted(server.isMariadb() ? "log_slave_updates" : "log_replica_updates"));
    }
  }

  private void reading(BinlogContinuity log, UserGrants grants) throws SQLException {
    try {
      log.probe();
    } catch (SQLException e) {
      if (!MysqlErrors.isDenied(e)) {
        throw e;
      }
      error(
          SOURCE_PRIVILEGE_MISSING,
          "The user may not read the binary log.",
          "Grant REPLICATION SLAVE.",
          grants.grant("REPLICATION SLAVE", "*.*"));
    }
  }

  /** Amazon RDS purges the binlog by a setting of its own, which is off by default. */
  private void retentionOnRds(UserGrants grants) throws SQLException {
    String set = "CALL mysql.rds_set_configuration('binlog retention hours', 168)";
    long hours;
    try {
      hours = Long.parseLong(MysqlSql.value(connection, RDS_RETENTION).orElse("0"));
    } catch (SQLException e) {
      if (!MysqlErrors.isDenied(e) && !MysqlErrors.isRedefined(e)) {
        throw e;
      }
      warn(
          BINLOG_RETENTION_UNSAFE,
          "Amazon RDS keeps the binary log for its `binlog retention hours`, by default none, and the user cannot see that setting.",
          "Set it to the longest time that icewake may be down, and let the user read it.",
          set,
          grants.grant("SELECT", "mysql.rds_configuration"));
      return;
    }
    if (Duration.ofHours(hours).toSeconds() < SHORT_RETENTION_SECONDS) {
      warn(
          BINLOG_RETENTION_UNSAFE,
          "Amazon RDS keeps the binary log for only %d h. After a longer stop, every table must be copied again."
              .formatted(hours),
          "Raise its `binlog retention hours`.",
          set);
    } else {
      findings.add(Finding.ok("Amazon RDS keeps the binary log for %d h.".formatted(hours)));
    }
  }

  private boolean isRds() throws SQLException {
    return variables.getOrDefault("basedir", "").startsWith("/rdsdbbin/")
        || MysqlSql.value(connection, HAS_RDS_SETTINGS).isPresent();
  }

  private void retention() {
    long seconds = Long.parseLong(variables.getOrDefault("binlog_expire_logs_seconds", "0"));
    if (seconds == 0) {
      warn(
          BINLOG_RETENTION_UNSAFE,
          "binlog_expire_logs_seconds is 0, so unless something else purges the binary log, it grows without end.",
          "Set it to the longest time that icewake may be down, such as 604800 for a week.");
    } else if (seconds < SHORT_RETENTION_SECONDS) {
      warn(
          BINLOG_RETENTION_UNSAFE,
          "The server keeps its binary log for only %d s. After a longer stop, every table must be copied again."
              .formatted(seconds),
          "Raise binlog_expire_logs_seconds.");
    } else {
      findings.add(
          Finding.ok("The server keeps its binary log for %d h.".formatted(seconds / 3600)));
    }
  }

  private void durability() {
    String flush = "innodb_flush_log_at_trx_commit";
    if (!is("sync_binlog", "1") || is(flush, "0") || is(flush, "2")) {
      warn(
          BINLOG_NOT_DURABLE,
          "The server does not flush each commit to disk, so after a power cut its tables and its binary log may disagree.",
          "Set sync_binlog and innodb_flush_log_at_trx_commit to 1, or run `icewake verify` after a power cut.");
    }
  }

  private void locks(UserGrants grants) throws SQLException {
    String grant = grants.grant("LOCK TABLES", MysqlSql.identifier(database) + ".*");
    if (!grants.mayLock() && !server.isMariadb()) {
      error(
          SOURCE_PRIVILEGE_MISSING,
          "The user may take no lock, and a copy needs one for a moment.",
          "Grant RELOAD, or LOCK TABLES on the database.",
          grant);
    }
    if (MysqlSql.show(connection, "GLOBAL STATUS", "com_xa_prepare").containsValue("0")) {
      return;
    }
    if (!grants.mayLock() && server.isMariadb()) {
      warn(
          SOURCE_PRIVILEGE_MISSING,
          "XA transactions are in use, and a copy without a lock must wait for a moment at which none is prepared.",
          "Grant RELOAD, or LOCK TABLES on the database.",
          grant);
    }
    findings.add(
        Finding.ok(
            "XA transactions are in use. Each is mirrored at its XA COMMIT; one that was prepared before the first run costs a new copy then."));
  }

  private boolean is(String variable, String value) {
    return value.equalsIgnoreCase(variables.get(variable));
  }

  private void error(ErrorCode code, String cause, String fix, String... sql) {
    findings.add(Finding.error(code, cause, fix).withSql(List.of(sql)));
  }

  private void warn(ErrorCode code, String cause, String fix, String... sql) {
    findings.add(Finding.warning(code, cause, fix).withSql(List.of(sql)));
  }
}
