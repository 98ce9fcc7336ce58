package io.icewake.mysql.binlog;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.zip.CRC32;

/** Makes events of the bytes of one dump or one file, and verifies their checksums. */
final class EventFramer {
  private static final int CHECKSUM = 4;
  private static final int BINLOG_VERSION = 4;

  private final CRC32 crc = new CRC32();
  private boolean checksums;

  /** Takes the rest of a little-endian buffer, whose bytes the event keeps, as the next event. */
  BinlogEvent frame(ByteBuffer packet) throws SQLException {
    int at = packet.position();
    int type = packet.get(at + 4) & 0xFF;
    // The type alone excuses no event from its checksum, since the type may be what is damaged.
    if (type == BinlogEvent.FORMAT_DESCRIPTION
        && packet.getShort(at + BinlogEvent.HEADER) == BINLOG_VERSION) {
      checksums = packet.get(packet.limit() - CHECKSUM - 1) == 1;
      return BinlogEvent.of(packet, CHECKSUM);
    }
    if ((type == BinlogEvent.ROTATE || BinlogEvent.isHeartbeat(type)) && packet.getInt(at) == 0) {
      // The server makes up those with no timestamp, perhaps before it has described their file.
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
