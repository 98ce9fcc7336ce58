package io.icewake.writer.compaction;

import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;

/**
 * The rows that a job dealt with, in order: where each was, where it went, and its index key.
 *
 * <p>The handover reads it from start to end, so it needs no random access and can be a stream of
 * differences. Merging files with integer keys takes about four bytes a row, and a hashed key
 * sixteen more. What exceeds its memory goes to a scratch file.
 */
final class PositionMapping implements Closeable {
  private static final int BLOCK_BYTES = 16 * 1024;
  private static final int LONGEST_ENTRY = 5 * 10;

  /** Takes the rows in the order in which they were added. */
  interface Visitor {
    void row(int input, int position, int output, long high, long low);
  }

  private final int inputs;
  private final boolean hashed;
  private final long memoryBytes;
  private final Supplier<OutputFile> scratch;
  private final int[] lastPosition;
  private final ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES);
  private final List<byte[]> held = new ArrayList<>();
  private long lastLow;
  private long bytes;
  private int spilledBlocks;
  private @Nullable OutputFile file;
  private @Nullable DataOutputStream out;

  /**
   * @param hashed whether keys have 128 random bits, rather than 64 that tend to ascend
   */
  PositionMapping(int inputs, boolean hashed, long memoryBytes, Supplier<OutputFile> scratch) {
    this.inputs = inputs;
    this.hashed = hashed;
    this.memoryBytes = memoryBytes;
    this.scratch = scratch;
    this.lastPosition = new int[inputs];
  }

  void add(int input, int position, int output, long high, long low) {
    if (block.remaining() < LONGEST_ENTRY) {
      endBlock();
    }
    putNumber(input);
    putNumber(position - lastPosition[input]);
    putNumber(output);
    lastPosition[input] = position;
    if (hashed) {
      block.putLong(high).putLong(low);
    } else {
      putNumber(low - lastLow);
      lastLow = low;
    }
  }

  /** Its size, in memory or not. */
  long bytes() {
    return bytes + block.position();
  }

  /** Ends the adding, after which it can be replayed any number of times. */
  @Override
  public void close() throws IOException {
    if (out != null) {
      out.close();
      out = null;
    }
  }

  void replay(Visitor visitor) {
    Replay replay = new Replay(visitor);
    held.forEach(bytes -> replay.block(ByteBuffer.wrap(bytes)));
    if (file != null) {
      try (DataInputStream in = new DataInputStream(file.toInputFile().newStream())) {
        byte[] buffer = new byte[BLOCK_BYTES];
        for (int i = 0; i < spilledBlocks; i++) {
          int length = in.readInt();
          in.readFully(buffer, 0, length);
          replay.block(ByteBuffer.wrap(buffer, 0, length));
        }
      } catch (IOException e) {
        throw new UncheckedIOException("Cannot read " + file.location(), e);
      }
    }
    replay.block(ByteBuffer.wrap(block.array(), 0, block.position()));
  }

  private void endBlock() {
    bytes += block.position();
    if (bytes <= memoryBytes) {
      held.add(Arrays.copyOf(block.array(), block.position()));
    } else {
      try {
        if (out == null) {
          file = scratch.get();
          out = new DataOutputStream(file.create());
        }
        out.writeInt(block.position());
        out.write(block.array(), 0, block.position());
        spilledBlocks++;
      } catch (IOException e) {
        throw new UncheckedIOException("Cannot write a compaction's scratch file", e);
      }
    }
    block.clear();
  }

  /** Seven bits to a byte, with the sign in the lowest bit so that small negatives are short. */
  private void putNumber(long value) {
    long rest = (value << 1) ^ (value >> 63);
    while ((rest & ~0x7FL) != 0) {
      block.put((byte) (rest | 0x80));
      rest >>>= 7;
    }
    block.put((byte) rest);
  }

  private static long number(ByteBuffer bytes) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = bytes.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return (value >>> 1) ^ -(value & 1);
      }
    }
  }

  private final class Replay {
    private final Visitor visitor;
    private final int[] positions = new int[inputs];
    private long low;

    Replay(Visitor visitor) {
      this.visitor = visitor;
    }

    void block(ByteBuffer bytes) {
      while (bytes.hasRemaining()) {
        int input = (int) number(bytes);
        positions[input] += (int) number(bytes);
        int output = (int) number(bytes);
        long high = hashed ? bytes.getLong() : 0;
        low = hashed ? bytes.getLong() : low + number(bytes);
        visitor.row(input, positions[input], output, high, low);
      }
    }
  }
}
