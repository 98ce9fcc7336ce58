package io.icewake.mysql.log;

import com.github.shyiko.mysql.binlog.GtidSet;
import com.github.shyiko.mysql.binlog.network.protocol.command.Command;
import com.github.shyiko.mysql.binlog.network.protocol.command.DumpBinaryLogCommand;
import com.github.shyiko.mysql.binlog.network.protocol.command.DumpBinaryLogGtidCommand;
import io.icewake.jdbc.Queries;
import io.icewake.mysql.connect.Connections;
import io.icewake.mysql.connect.Wire;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.MariadbGtids;
import io.icewake.mysql.position.MysqlGtids;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.zip.CRC32;

/** A connection on which the server sends its log. Any thread may close it. */
final class Dump implements AutoCloseable {
  static final long FIRST_OFFSET = 4;
  private static final int CHECKSUM = 4;
  private static final long LONGEST_QUIET_MILLIS = 5000;
  private static final String SESSION =
      """
      SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
        @master_heartbeat_period = %1$s, @source_heartbeat_period = %1$s,
        @mariadb_slave_capability = 4, @slave_gtid_strict_mode = 1
      """;

  private final Connections connections;
  private final Connection connection;
  private final Wire wire;
  private final CRC32 crc = new CRC32();
  private boolean checksums;

  /** Asks for the log after a position: by its GTIDs if it has them. */
  Dump(Connections connections, BinlogPosition after) throws SQLException {
    this.connections = connections;
    connection = connections.open();
    try {
      long quiet = Math.min(LONGEST_QUIET_MILLIS, connection.getNetworkTimeout() / 3);
      Queries.execute(connection, SESSION.formatted(TimeUnit.MILLISECONDS.toNanos(quiet)));
      wire = Wire.send(connection, command(connection, after).toByteArray());
    } catch (SQLException | IOException e) {
      connections.abort(connection);
      throw e instanceof SQLException error ? error : new SQLException(e);
    }
  }

  /** The second in which a file was begun. */
  static long created(Connections connections, String file) throws SQLException {
    return first(connections, file, Event.FORMAT).seconds();
  }

  /** The transactions that were in the files that MySQL has purged. */
  static MysqlGtids loggedBeforeOldestFile(Connections connections) throws SQLException {
    return Opening.previous(first(connections, "", Event.PREVIOUS_GTIDS).body());
  }

  /** Waits for the next event. A quiet server sends heartbeats. */
  Event next() throws SQLException {
    ByteBuffer packet = wire.next();
    if (packet == null) {
      throw new SQLException("the server stopped sending it");
    }
    packet.get();
    int type = packet.get(packet.position() + 4) & 0xFF;
    if (type == Event.FORMAT) {
      checksums = packet.get(packet.limit() - CHECKSUM - 1) == 1;
      return Event.of(packet, CHECKSUM);
    }
    if (type == Event.ROTATE || type == Event.HEARTBEAT || type == Event.HEARTBEAT_2) {
      // These may come before the description of the file that they name.
      return Event.of(packet, hasChecksum(packet) ? CHECKSUM : 0);
    }
    if (checksums && !hasChecksum(packet)) {
      throw new SQLException("an event does not match its checksum");
    }
    return Event.of(packet, checksums ? CHECKSUM : 0);
  }

  @Override
  public void close() {
    wire.cut();
    connections.abort(connection);
  }

  private boolean hasChecksum(ByteBuffer packet) {
    crc.reset();
    crc.update(
        packet.array(), packet.arrayOffset() + packet.position(), packet.remaining() - CHECKSUM);
    return (int) crc.getValue() == packet.getInt(packet.limit() - CHECKSUM);
  }

  private static Event first(Connections connections, String file, int type) throws SQLException {
    try (Dump dump =
        new Dump(connections, new BinlogPosition("", file, 0, FIRST_OFFSET, null, null))) {
      Event event = dump.next();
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
