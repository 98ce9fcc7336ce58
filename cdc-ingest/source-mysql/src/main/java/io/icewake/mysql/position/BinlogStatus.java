package io.icewake.mysql.position;

import static io.icewake.failure.StandardErrorCode.SOURCE_MISCONFIGURED;

import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a server says of its binary log. */
public final class BinlogStatus {
  private BinlogStatus() {}

  /** The position after everything that is committed. */
  public static BinlogPosition end(Connection connection, ServerInfo server) throws SQLException {
    if (server.isMariadb()) {
      MariadbGtids applied = inherited(connection);
      BinlogPosition end = status(connection, server);
      // Read later than the file's offset, so at worst it has more transactions.
      String logged = MysqlSql.value(connection, "SELECT @@gtid_binlog_pos").orElse("");
      return end.withGtids(applied.plusAll(MariadbGtids.list(logged)));
    }
    // Before the status, since a mode on its way to ON is followed by transactions with no GTID.
    boolean hasGtids = hasGtids(connection, server);
    BinlogPosition end = status(connection, server);
    return hasGtids ? end : end.withGtids(null);
  }

  /** Whether every new transaction gets a GTID. */
  public static boolean hasGtids(Connection connection, ServerInfo server) throws SQLException {
    return server.isMariadb()
        || MysqlSql.value(connection, "SELECT @@gtid_mode").orElse("").equals("ON");
  }

  /**
   * What a MariaDB server took from its primary, which its own binlog may lack. Read before a
   * position and added to it, it never takes that further than it is.
   */
  public static MariadbGtids applied(Connection connection) throws SQLException {
    return MariadbGtids.parse(MysqlSql.value(connection, "SELECT @@gtid_slave_pos").orElse(""));
  }

  /**
   * As {@link #applied}, less the domains that the server logs. What its binlog lacks of those is
   * only what its replication filters left out.
   */
  public static MariadbGtids inherited(Connection connection) throws SQLException {
    MariadbGtids applied = applied(connection);
    String logged = "SELECT IF(@@log_slave_updates, @@gtid_binlog_pos, '')";
    List<String> domains =
        MariadbGtids.list(MysqlSql.value(connection, logged).orElse("")).stream()
            .map(Gtid::origin)
            .toList();
    return new MariadbGtids(
        applied.last().stream().filter(gtid -> !domains.contains(gtid.origin())).toList());
  }

  /** The transactions that MariaDB had logged before a file. */
  public static List<Gtid> loggedBefore(Connection connection, String file) throws SQLException {
    return MariadbGtids.list(
        MysqlSql.value(connection, "SELECT BINLOG_GTID_POS(?, 4)", file)
            .orElseThrow(() -> new SQLException("the server cannot read its log " + file)));
  }

  /** The size of each file, oldest first. */
  public static Map<String, Long> files(Connection connection) throws SQLException {
    Map<String, Long> files = new LinkedHashMap<>();
    MysqlSql.rows(connection, "SHOW BINARY LOGS")
        .forEach(row -> files.put(row.get(0), Long.valueOf(row.get(1))));
    return files;
  }

  /** The statement that shows the binlog's end and its filters. */
  public static String statusStatement(ServerInfo server) {
    return server.isMariadb() || server.release() < 8_02_00
        ? "SHOW MASTER STATUS"
        : "SHOW BINARY LOG STATUS";
  }

  private static BinlogPosition status(Connection connection, ServerInfo server)
      throws SQLException {
    Queries.RowReader<BinlogPosition> position =
        row -> {
          Gtids gtids = server.isMariadb() ? null : MysqlGtids.parse(row.getString(5));
          return new BinlogPosition(server.id(), row.getString(1), 0, row.getLong(2), gtids, null);
        };
    return Queries.first(connection, statusStatement(server), position)
        .orElseThrow(
            () ->
                new SetupException(
                    SOURCE_MISCONFIGURED, "The server's binary log is off.", "Turn it on."));
  }
}
