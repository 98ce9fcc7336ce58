package io.icewake.mysql.binlog;

import io.icewake.mysql.connection.WireFormat;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;

/**
 * One binlog event: the fields of its 19-byte header, and its body.
 *
 * @param nextOffset the low 32 bits of the offset after it; 0 if the server does not say
 * @param body little-endian, without header and checksum
 */
record BinlogEvent(
    int type, long seconds, long server, long nextOffset, int flags, ByteBuffer body) {
  static final int HEADER = 19;
  static final int QUERY = 2;
  static final int ROTATE = 4;
  static final int FORMAT_DESCRIPTION = 15;
  static final int XID = 16;
  static final int LOAD_QUERY = 18;
  static final int TABLE_MAP = 19;
  static final int INCIDENT = 26;
  static final int HEARTBEAT = 27;
  static final int GTID = 33;
  static final int ANONYMOUS_GTID = 34;
  static final int PREVIOUS_GTIDS = 35;
  static final int XA_PREPARE = 38;
  static final int PARTIAL_UPDATE = 39;
  static final int TRANSACTION_PAYLOAD = 40;
  static final int HEARTBEAT_2 = 41;
  static final int TAGGED_GTID = 42;
  static final int MARIADB_GTID = 162;
  static final int COMPRESSED_QUERY = 165;
  static final int ROWS_FRAGMENT = 172;

  /**
   * The types that change no table by themselves. They describe the binlog (3, 4, 15, 35, 161, 163,
   * 164), prepare a statement that follows (5, 9, 11, 13, 14, 17), comment on rows (28, 29, 160),
   * or serve group replication (36, 37).
   */
  private static final Set<Integer> WITHOUT_CHANGES =
      Set.of(3, 4, 5, 9, 11, 13, 14, 15, 17, 28, 29, 35, 36, 37, 160, 161, 163, 164);

  private static final int IGNORABLE_FLAG = 0x80;

  /** Reads all that a buffer has left, but for a trailer. */
  static BinlogEvent of(ByteBuffer in, int trailer) {
    int at = in.position();
    return new BinlogEvent(
        in.get(at + 4) & 0xFF,
        Integer.toUnsignedLong(in.getInt(at)),
        Integer.toUnsignedLong(in.getInt(at + 5)),
        Integer.toUnsignedLong(in.getInt(at + 13)),
        in.getShort(at + 17),
        in.slice(at + HEADER, in.remaining() - HEADER - trailer).order(ByteOrder.LITTLE_ENDIAN));
  }

  boolean isGtid() {
    return type == GTID || type == ANONYMOUS_GTID || type == TAGGED_GTID || type == MARIADB_GTID;
  }

  /** Whether a reader loses nothing by passing over it, as its type or the server says. */
  boolean isIgnorable() {
    return (flags & IGNORABLE_FLAG) != 0 || WITHOUT_CHANGES.contains(type);
  }

  /** The whole length of the event that has this header. */
  static int length(byte[] header) {
    return WireFormat.wrap(header).getInt(9);
  }
}
