package io.icewake.mysql.slice;

import static java.util.Objects.requireNonNull;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.BinlogStatus;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The transactions that were in the binlog at one moment, and that a query might not yet have seen.
 * A server logs a transaction first, then waits for the disk and for any semi-synchronous replica,
 * and only then commits it in InnoDB.
 */
public interface PendingCommits {
  /** Notes those of this moment, on a connection that is in no transaction. */
  static PendingCommits now(BinlogClient log, Connection connection) throws SQLException {
    return log.tables().server().isMariadb()
        ? new BySnapshotOffset(log, connection)
        : new ByOwnership(log.tables().server(), connection);
  }

  /** Whether it is certain that a query which starts now sees them all. It does not wait. */
  boolean areVisible() throws SQLException;

  /** Where in MariaDB's binlog the snapshot of a connection's transaction lies. */
  static BinlogPosition snapshotOffset(Connection connection, ServerInfo server)
      throws SQLException {
    Map<String, String> status =
        MysqlSql.show(connection, "STATUS", "binlog_snapshot_file", "binlog_snapshot_position");
    String file = requireNonNull(status.get("binlog_snapshot_file"));
    long offset = Long.parseLong(requireNonNull(status.get("binlog_snapshot_position")));
    return new BinlogPosition(server.id(), file, 0, offset, null, null);
  }

  /** The GTIDs of MySQL's transactions that are under way, as a GTID set. */
  static String ownedGtids(Connection connection) throws SQLException {
    // Each has its session's number, and nothing parts that from the next UUID.
    return MysqlSql.value(connection, "SELECT @@GLOBAL.gtid_owned")
        .orElse("")
        .replaceAll("#\\d+?(?=[0-9a-f]{8}-)", ",")
        .replaceAll("#\\d+", "");
  }

  /** How many XA COMMIT statements the server has begun. */
  static long xaCommits(Connection connection) throws SQLException {
    Map<String, String> status = MysqlSql.show(connection, "GLOBAL STATUS", "com_xa_commit");
    return Long.parseLong(requireNonNull(status.get("com_xa_commit")));
  }

  /**
   * A transaction of MySQL owns its GTID, or counts as an ongoing anonymous one, from before it is
   * logged until after InnoDB has committed it.
   */
  final class ByOwnership implements PendingCommits {
    private static final String ANONYMOUS = "ongoing_anonymous_transaction_count";

    private final Connection connection;
    private final String owned;

    /** Before 8.0.30, XA COMMIT may give up its GTID before InnoDB has committed. */
    private final boolean provable;

    private boolean anonymousEnded;

    private ByOwnership(ServerInfo server, Connection connection) throws SQLException {
      this.connection = connection;
      owned = ownedGtids(connection);
      provable = server.release() >= 8_00_30 || xaCommits(connection) == 0;
    }

    @Override
    public boolean areVisible() throws SQLException {
      anonymousEnded =
          anonymousEnded
              || "0".equals(MysqlSql.show(connection, "GLOBAL STATUS", ANONYMOUS).get(ANONYMOUS));
      String executed = "SELECT GTID_SUBSET(?, @@GLOBAL.gtid_executed)";
      return provable
          && anonymousEnded
          && (owned.isEmpty() || Queries.isTrue(connection, executed, owned));
    }
  }

  /**
   * MariaDB tells each snapshot's offset. It counts an XA transaction into that a moment before its
   * rows can be seen, and lists it as prepared until then.
   */
  final class BySnapshotOffset implements PendingCommits {
    private final BinlogClient log;
    private final Connection connection;
    private final BinlogPosition logged;
    private final List<List<String>> prepared;
    private int tries;

    private BySnapshotOffset(BinlogClient log, Connection connection) throws SQLException {
      this.log = log;
      this.connection = connection;
      logged = BinlogStatus.end(connection, log.tables().server()).withGtids(null);
      prepared = new ArrayList<>(MysqlSql.rows(connection, "XA RECOVER"));
    }

    @Override
    public boolean areVisible() throws SQLException {
      if (!prepared.isEmpty()) {
        prepared.retainAll(MysqlSql.rows(connection, "XA RECOVER"));
      }
      Queries.execute(connection, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
      BinlogPosition seen = snapshotOffset(connection, log.tables().server());
      Queries.execute(connection, SliceSession.END);
      // A file begins with events that are no transaction, and that no snapshot's offset passes.
      return prepared.isEmpty()
          && (!seen.isBefore(logged) || (++tries == 3 && log.transactions(seen, logged).isEmpty()));
    }
  }
}
