package io.icewake.mysql.binlog;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.zip.CRC32;

/** Makes events of the bytes of one dump or one file, and verifies their checksums. */
final class EventFramer {
  private static final int CHECKSUM = 4;

  private final CRC32 crc = new CRC32();
  private boolean checksums;

  /** Takes the rest of a little-endian buffer, whose bytes the event keeps, as the next event. */
  BinlogEvent frame(ByteBuffer packet) throws SQLException {
    int type = packet.get(packet.position() + 4) & 0xFF;
    if (type == BinlogEvent.FORMAT_DESCRIPTION) {
      checksums = packet.get(packet.limit() - CHECKSUM - 1) == 1;
      return BinlogEvent.of(packet, CHECKSUM);
    }
    // A heartbeat has no timestamp, which tells it from an event whose type is damaged.
    boolean isHeartbeat =
        (type == BinlogEvent.HEARTBEAT || type == BinlogEvent.HEARTBEAT_2)
            && packet.getInt(packet.position()) == 0;
    if (type == BinlogEvent.ROTATE || isHeartbeat) {
      // These may come before the description of the file that they name.
      return BinlogEvent.of(packet, hasChecksum(packet) ? CHECKSUM : 0);
    }
    if (checksums && !hasChecksum(packet)) {
      throw new SQLException("an event does not match its checksum");
    }
    return BinlogEvent.of(packet, checksums ? CHECKSUM : 0);
  }

  private boolean hasChecksum(ByteBuffer packet) {
    crc.reset();
    crc.update(
        packet.array(), packet.arrayOffset() + packet.position(), packet.remaining() - CHECKSUM);
    return (int) crc.getValue() == packet.getInt(packet.limit() - CHECKSUM);
  }
}
