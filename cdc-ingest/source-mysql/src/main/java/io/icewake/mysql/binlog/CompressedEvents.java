package io.icewake.mysql.binlog;

import static io.icewake.mysql.connection.MysqlErrorCode.BINLOG_DAMAGED;

import com.github.luben.zstd.ZstdInputStream;
import io.icewake.failure.OutageException;
import io.icewake.mysql.connection.WireFormat;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Consumer;

/** Unpacks a transaction that MySQL has compressed, one event at a time. */
final class CompressedEvents {
  private static final int COMPRESSION_FIELD = 2;
  private static final int ZSTD = 0;

  private CompressedEvents() {}

  /** Hands over the events in a TRANSACTION_PAYLOAD event, or any other event as it is. */
  static void unpack(BinlogEvent outer, Consumer<BinlogEvent> events) {
    if (outer.type() != BinlogEvent.TRANSACTION_PAYLOAD) {
      events.accept(outer);
      return;
    }
    ByteBuffer payload = outer.body();
    boolean compressed = true;
    for (long field = WireFormat.lengthEncoded(payload);
        field != 0;
        field = WireFormat.lengthEncoded(payload)) {
      int length = (int) WireFormat.lengthEncoded(payload);
      if (field == COMPRESSION_FIELD) {
        compressed = payload.get(payload.position()) == ZSTD;
      }
      WireFormat.skip(payload, length);
    }
    InputStream raw =
        new ByteArrayInputStream(
            payload.array(), payload.arrayOffset() + payload.position(), payload.remaining());
    try (DataInputStream in =
        new DataInputStream(compressed ? new BufferedInputStream(new ZstdInputStream(raw)) : raw)) {
      for (byte[] header = in.readNBytes(BinlogEvent.HEADER);
          header.length > 0;
          header = in.readNBytes(BinlogEvent.HEADER)) {
        byte[] event = Arrays.copyOf(header, BinlogEvent.length(header));
        in.readFully(event, BinlogEvent.HEADER, event.length - BinlogEvent.HEADER);
        events.accept(BinlogEvent.of(WireFormat.wrap(event), 0));
      }
    } catch (IOException e) {
      throw new OutageException(
          BINLOG_DAMAGED, "The binary log has a compressed transaction that is damaged.", "", e);
    }
  }
}
