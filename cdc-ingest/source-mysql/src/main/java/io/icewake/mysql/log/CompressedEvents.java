package io.icewake.mysql.log;

import com.github.luben.zstd.ZstdInputStream;
import io.icewake.failure.OutageException;
import io.icewake.mysql.connect.Bytes;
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

  static void read(ByteBuffer payload, Consumer<Event> events) {
    boolean compressed = true;
    for (long field = Bytes.packed(payload); field != 0; field = Bytes.packed(payload)) {
      int length = (int) Bytes.packed(payload);
      if (field == COMPRESSION_FIELD) {
        compressed = payload.get(payload.position()) == ZSTD;
      }
      Bytes.skip(payload, length);
    }
    InputStream raw =
        new ByteArrayInputStream(
            payload.array(), payload.arrayOffset() + payload.position(), payload.remaining());
    try (DataInputStream in =
        new DataInputStream(compressed ? new BufferedInputStream(new ZstdInputStream(raw)) : raw)) {
      for (byte[] header = in.readNBytes(Event.HEADER);
          header.length > 0;
          header = in.readNBytes(Event.HEADER)) {
        byte[] event = Arrays.copyOf(header, Event.length(header));
        in.readFully(event, Event.HEADER, event.length - Event.HEADER);
        events.accept(Event.of(Bytes.wrap(event), 0));
      }
    } catch (IOException e) {
      throw new OutageException("The binary log has a compressed transaction that is damaged.", e);
    }
  }
}
