package io.icewake.mysql.binlog;

import static io.icewake.mysql.connection.MysqlErrorCode.BINLOG_DAMAGED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.ZstdInputStream;
import io.icewake.failure.OutageException;
import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.types.MysqlCharsets;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Set;
import java.util.function.Consumer;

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
  static final int ROWS_V1 = 23;
  static final int INCIDENT = 26;
  static final int HEARTBEAT = 27;
  static final int ROWS_V2 = 30;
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
  static final int COMPRESSED_ROWS_V1 = 166;
  static final int COMPRESSED_ROWS_V2 = 169;
  static final int ROWS_FRAGMENT = 172;

  private static final int[] FAMILIES = {ROWS_V1, ROWS_V2, COMPRESSED_ROWS_V1, COMPRESSED_ROWS_V2};

  /**
   * The types that change no table by themselves. They describe the binlog (3, 4, 15, 35, 161, 163,
   * 164), prepare a statement that follows (5, 9, 11, 13, 14, 17), comment on rows (28, 29, 160),
   * or serve group replication (36, 37).
   */
  private static final Set<Integer> WITHOUT_CHANGES =
      Set.of(3, 4, 5, 9, 11, 13, 14, 15, 17, 28, 29, 35, 36, 37, 160, 161, 163, 164);

  private static final int IGNORABLE_FLAG = 0x80;
  private static final int USES_TEMPORARY_TABLE = 4;
  private static final int LOAD_HEADER = 13;
  private static final int COMPRESSION_FIELD = 2;
  private static final int ZSTD = 0;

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

  static boolean isHeartbeat(int type) {
    return type == HEARTBEAT || type == HEARTBEAT_2;
  }

  boolean isGtid() {
    return type == GTID || type == ANONYMOUS_GTID || type == TAGGED_GTID || type == MARIADB_GTID;
  }

  boolean holdsRows() {
    return type == PARTIAL_UPDATE || rowsFamily() != 0;
  }

  /** Rows types come in threes: insert, update, delete. Gives the first of its three, or 0. */
  int rowsFamily() {
    for (int first : FAMILIES) {
      if (type >= first && type <= first + 2) {
        return first;
      }
    }
    return 0;
  }

  /** Whether a reader loses nothing by passing over it, as its type or the server says. */
  boolean isIgnorable() {
    return (flags & IGNORABLE_FLAG) != 0 || WITHOUT_CHANGES.contains(type);
  }

  /** The whole length of the event that has this header. */
  static int length(byte[] header) {
    return WireFormat.wrap(header).getInt(9);
  }

  /** Reads an event that holds a statement. */
  SqlStatement statement(MysqlCharsets charsets) {
    ByteBuffer in = body.position(8);
    int databaseLength = in.get() & 0xFF;
    boolean failed = in.getShort() != 0;
    int statusLength = (int) WireFormat.little(in, 2);
    WireFormat.skip(in, type == LOAD_QUERY ? LOAD_HEADER : 0);
    int statusEnd = in.position() + statusLength;
    QueryStatus status = new QueryStatus(in, statusEnd);
    String database = new String(WireFormat.take(in.position(statusEnd), databaseLength), UTF_8);
    in.get();
    byte[] sql =
        type == COMPRESSED_QUERY
            ? WireFormat.inflate(in, false)
            : WireFormat.take(in, in.remaining());
    String text = charsets.statement(sql, status.clientCollation);
    return new SqlStatement(
        text,
        database,
        status.mode,
        status.timeZone,
        failed || (flags & USES_TEMPORARY_TABLE) != 0,
        charsets.ofStrings(text, status.clientCollation, status.connectionCollation),
        status.explicitDefaults);
  }

  /** Hands over the events of a transaction that MySQL has compressed, or else this one. */
  void unpack(Consumer<BinlogEvent> events) {
    if (type != TRANSACTION_PAYLOAD) {
      events.accept(this);
      return;
    }
    boolean compressed = true;
    for (long field = WireFormat.lengthEncoded(body);
        field != 0;
        field = WireFormat.lengthEncoded(body)) {
      int length = (int) WireFormat.lengthEncoded(body);
      if (field == COMPRESSION_FIELD) {
        compressed = body.get(body.position()) == ZSTD;
      }
      WireFormat.skip(body, length);
    }
    InputStream raw =
        new ByteArrayInputStream(
            body.array(), body.arrayOffset() + body.position(), body.remaining());
    try (DataInputStream in =
        new DataInputStream(compressed ? new BufferedInputStream(new ZstdInputStream(raw)) : raw)) {
      for (byte[] header = in.readNBytes(HEADER);
          header.length > 0;
          header = in.readNBytes(HEADER)) {
        byte[] event = Arrays.copyOf(header, length(header));
        in.readFully(event, HEADER, event.length - HEADER);
        events.accept(of(WireFormat.wrap(event), 0));
      }
    } catch (IOException e) {
      throw new OutageException(
          BINLOG_DAMAGED, "The binary log has a compressed transaction that is damaged.", "", e);
    }
  }
}
