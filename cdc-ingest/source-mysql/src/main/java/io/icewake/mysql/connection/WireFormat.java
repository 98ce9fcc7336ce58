package io.icewake.mysql.connection;

import static io.icewake.mysql.connection.MysqlErrorCode.BINLOG_DAMAGED;

import io.icewake.failure.OutageException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;

/** The number formats of the protocol and the binlog. Each read moves the buffer on. */
@SuppressWarnings("ByteBufferBackingArray") // skip() adds the array's offset.
public final class WireFormat {
  /** What {@link #lengthEncoded} gives for a null value. */
  public static final long NULL = -1;

  private WireFormat() {}

  public static ByteBuffer wrap(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  public static long little(ByteBuffer in, int bytes) {
    return little(in.array(), skip(in, bytes), bytes);
  }

  /** An unsigned number, least significant byte first. */
  public static long little(byte[] in, int at, int bytes) {
    long value = 0;
    for (int i = 0; i < bytes; i++) {
      value |= (in[at + i] & 0xFFL) << (8 * i);
    }
    return value;
  }

  public static long big(ByteBuffer in, int bytes) {
    return big(in.array(), skip(in, bytes), bytes);
  }

  /** An unsigned number, most significant byte first. */
  public static long big(byte[] in, int at, int bytes) {
    long value = 0;
    for (int i = 0; i < bytes; i++) {
      value = (value << 8) | (in[at + i] & 0xFF);
    }
    return value;
  }

  /** A number whose first byte tells its length. */
  public static long lengthEncoded(ByteBuffer in) {
    int first = in.get() & 0xFF;
    return switch (first) {
      case 0xFB -> NULL;
      case 0xFC -> little(in, 2);
      case 0xFD -> little(in, 3);
      case 0xFE -> little(in, 8);
      default -> first;
    };
  }

  /** A copy of the next bytes. */
  public static byte[] take(ByteBuffer in, int length) {
    byte[] bytes = new byte[length];
    in.get(bytes);
    return bytes;
  }

  /** Moves past some bytes, and gives their offset in the buffer's array. */
  public static int skip(ByteBuffer in, long length) {
    int start = in.position();
    in.position(Math.toIntExact(start + length));
    return in.arrayOffset() + start;
  }

  /**
   * Reads the rest of a buffer as MariaDB compresses events and values: a byte whose low three bits
   * tell the size of the length, the length, and zlib's data.
   */
  public static byte[] inflate(ByteBuffer in, boolean bare) {
    byte[] plain = new byte[Math.toIntExact(big(in, in.get() & 7))];
    Inflater inflater = new Inflater(bare);
    try {
      inflater.setInput(in);
      if (inflater.inflate(plain) != plain.length) {
        throw new DataFormatException("It ends early");
      }
      return plain;
    } catch (DataFormatException e) {
      throw new OutageException(
          BINLOG_DAMAGED, "The binary log has compressed data that is damaged.", "", e);
    } finally {
      inflater.end();
    }
  }
}
