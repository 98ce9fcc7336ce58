package io.icewake.mysql.binlog;

import com.github.shyiko.mysql.binlog.GtidSet;
import com.github.shyiko.mysql.binlog.network.protocol.command.Command;
import com.github.shyiko.mysql.binlog.network.protocol.command.DumpBinaryLogCommand;
import com.github.shyiko.mysql.binlog.network.protocol.command.DumpBinaryLogGtidCommand;
import io.icewake.jdbc.Queries;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.connection.PacketReader;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.MariadbGtids;
import io.icewake.mysql.position.MysqlGtids;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** A connection on which the server sends its binlog. Any thread may close it. */
final class BinlogDump implements AutoCloseable {
  private static final long FIRST_OFFSET = 4;
  private static final long LONGEST_QUIET_MILLIS = 5000;
  private static final String SESSION =
      """
      SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
        @master_heartbeat_period = %1$s, @source_heartbeat_period = %1$s,
        @mariadb_slave_capability = 4, @slave_gtid_strict_mode = 1
      """;

  private final MysqlConnections connections;
  private final Connection connection;
  private final PacketReader packets;
  private final EventFramer framer = new EventFramer();

  /** Asks for the binlog after a position: by its GTIDs if it has them. */
  BinlogDump(MysqlConnections connections, BinlogPosition after) throws SQLException {
    this.connections = connections;
    connection = connections.open();
    try {
      long quiet = Math.min(LONGEST_QUIET_MILLIS, connection.getNetworkTimeout() / 3);
      Queries.execute(connection, SESSION.formatted(TimeUnit.MILLISECONDS.toNanos(quiet)));
      packets = PacketReader.send(connection, command(connection, after).toByteArray());
    } catch (SQLException | IOException e) {
      connections.abort(connection);
      throw e instanceof SQLException error ? error : new SQLException(e);
    }
  }

  /** The second in which a file was begun. */
  static long created(MysqlConnections connections, String file) throws SQLException {
    return first(connections, file, BinlogEvent.FORMAT_DESCRIPTION).seconds();
  }

  /** The transactions that were in the files that MySQL has purged. */
  static MysqlGtids loggedBeforeOldestFile(MysqlConnections connections) throws SQLException {
    return GtidEvent.previous(first(connections, "", BinlogEvent.PREVIOUS_GTIDS).body());
  }

  /** Waits for the next event. A quiet server sends heartbeats. */
  BinlogEvent next() throws SQLException {
    ByteBuffer packet = packets.next();
    if (packet == null) {
      throw new SQLException("the server stopped sending it");
    }
    packet.get();
    return framer.frame(packet);
  }

  @Override
  public void close() {
    packets.closeSocket();
    connections.abort(connection);
  }

  private static BinlogEvent first(MysqlConnections connections, String file, int type)
      throws SQLException {
    try (BinlogDump dump =
        new BinlogDump(connections, new BinlogPosition("", file, 0, FIRST_OFFSET, null, null))) {
      BinlogEvent event = dump.next();
      while (event.type() != type) {
        event = dump.next();
      }
      return event;
    }
  }

  private static Command command(Connection connection, BinlogPosition after) throws SQLException {
    // The server cuts off an earlier reader that has the same id.
    long id = ThreadLocalRandom.current().nextLong(1L << 31, 1L << 32);
    if (after.gtids() instanceof MysqlGtids set) {
      return new DumpBinaryLogGtidCommand(id, "", FIRST_OFFSET, new GtidSet(set.toString()));
    }
    if (after.gtids() instanceof MariadbGtids state) {
      Queries.execute(connection, "SET @slave_connect_state = '" + state + "'");
      return new DumpBinaryLogCommand(id, "", FIRST_OFFSET);
    }
    if (after.offset() >= 1L << 32) {
      // A file is closed after the transaction that takes it past 1 GiB.
      String number = Long.toString(BinlogPosition.number(after.file()) + 1);
      String stem = after.file().substring(0, after.file().lastIndexOf('.') + 1);
      String next = stem + "0".repeat(Math.max(0, 6 - number.length())) + number;
      return new DumpBinaryLogCommand(id, next, FIRST_OFFSET);
    }
    return new DumpBinaryLogCommand(id, after.file(), after.offset());
  }
}
