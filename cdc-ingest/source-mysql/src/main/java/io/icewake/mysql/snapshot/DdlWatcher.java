package io.icewake.mysql.snapshot;

import static java.util.stream.Collectors.joining;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Notices DDL that waits for a table which a snapshot holds. Such a statement holds up every later
 * query of that table, and so a probe too, which takes no privilege to see.
 */
final class DdlWatcher {
  private static final long PAUSE_MILLIS = 100;

  /** How long the snapshot's scans have to end by themselves. */
  private static final Duration GRACE = Duration.ofSeconds(1);

  /** The tables on which the snapshot's transactions hold off DDL. */
  private final Set<TableName> guarded = ConcurrentHashMap.newKeySet();

  private volatile boolean awaited;
  private long awaitedSince;

  /** Keeps the probes on a connection from waiting. MySQL's least lock timeout is a second. */
  static void prepare(Connection connection, ServerInfo server) throws SQLException {
    Queries.execute(
        connection,
        server.isMariadb() ? "SET lock_wait_timeout = 0" : "SET max_execution_time = 100");
  }

  void guard(TableName table) {
    guarded.add(table);
  }

  void release(TableName table) {
    guarded.remove(table);
  }

  boolean isAwaited() {
    return awaited;
  }

  long pauseMillis() {
    return PAUSE_MILLIS + guarded.size();
  }

  /** Probes once, and says whether the snapshot has been in the way for too long. */
  boolean isOverdue(Connection connection) throws SQLException {
    List<TableName> tables = List.copyOf(guarded);
    boolean blocked =
        !tables.isEmpty() && isBlocked(connection, tables) && guarded.containsAll(tables);
    if (blocked && !awaited) {
      awaitedSince = System.nanoTime();
    }
    awaited = blocked;
    return blocked && System.nanoTime() - awaitedSince > GRACE.toNanos();
  }

  private static boolean isBlocked(Connection connection, List<TableName> tables)
      throws SQLException {
    try {
      Queries.execute(
          connection,
          tables.stream()
              .map(table -> "SELECT 1 FROM " + MysqlSql.identifier(table) + " WHERE false")
              .collect(joining(" UNION ALL ")));
      return false;
    } catch (SQLException e) {
      if (MysqlErrors.isBusy(e) || MysqlErrors.isDenied(e)) {
        return MysqlErrors.isBlocked(e);
      }
      throw e;
    }
  }
}
