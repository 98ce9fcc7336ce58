package io.icewake.postgres.wal;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Messages that are read but not yet decoded. They let the server go on sending while tables are
 * written and committed, and take a fraction of the heap that their events would.
 */
final class ReadAheadBuffer {
  private static final int QUEUES = 8;
  private static final int PARTS_OF_HEAP = 32;
  private static final int OVERHEAD = 104;
  private static final int LARGE_BYTES = 256 << 10;

  private final long limit;
  private final Queue<ByteBuffer> messages = new ArrayDeque<>();
  private long bytes;
  private int lastBytes;

  ReadAheadBuffer(long queueBytes) {
    this.limit = Math.min(QUEUES * queueBytes, Runtime.getRuntime().maxMemory() / PARTS_OF_HEAP);
  }

  /** A message's size shows only once it is read, and a large one is often followed by another. */
  boolean hasRoom() {
    return bytes < limit && lastBytes < LARGE_BYTES;
  }

  boolean isEmpty() {
    return messages.isEmpty();
  }

  void add(ByteBuffer message) {
    messages.add(message);
    lastBytes = message.remaining();
    bytes += OVERHEAD + lastBytes;
  }

  ByteBuffer take() {
    ByteBuffer message = messages.remove();
    bytes -= OVERHEAD + message.remaining();
    return message;
  }
}
