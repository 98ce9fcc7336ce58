package io.icewake.writer.compaction;

import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.Decoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;

/**
 * The rows that a job dealt with, in order: each one's old position, new file and index key.
 *
 * <p>The commit reads it from start to end, so it is a stream of differences in Avro's zigzag
 * varints. Merging files with integer keys takes about four bytes a row, and a hashed key sixteen
 * more. What exceeds its memory goes to a scratch file.
 */
final class PositionMapping implements Closeable {
  /** Receives the rows in the order in which they were added. */
  interface Visitor {
    void row(int input, int position, int output, long high, long low);
  }

  private final boolean hashed;
  private final long memoryBytes;
  private final Supplier<OutputFile> scratch;
  private final int[] lastPosition;
  private final byte[] hash = new byte[2 * Long.BYTES];
  private final ByteBuffer halves = ByteBuffer.wrap(hash);
  private final List<byte[]> held = new ArrayList<>();
  private final BinaryEncoder encoder = EncoderFactory.get().binaryEncoder(new Blocks(), null);
  private long rows;
  private long lastLow;
  private long bytes;
  private @Nullable OutputFile file;
  private @Nullable OutputStream out;

  /** A {@code hashed} key has 128 random bits; any other has 64 that tend to ascend. */
  PositionMapping(int inputs, boolean hashed, long memoryBytes, Supplier<OutputFile> scratch) {
    this.hashed = hashed;
    this.memoryBytes = memoryBytes;
    this.scratch = scratch;
    this.lastPosition = new int[inputs];
  }

  void add(int input, int position, int output, long high, long low) {
    try {
      encoder.writeInt(input);
      encoder.writeInt(position - lastPosition[input]);
      encoder.writeInt(output);
      if (hashed) {
        halves.clear().putLong(high).putLong(low);
        encoder.writeFixed(hash);
      } else {
        encoder.writeLong(low - lastLow);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot write a compaction's scratch file", e);
    }
    lastPosition[input] = position;
    lastLow = low;
    rows++;
  }

  /** The encoded size, in memory or not. */
  long bytes() {
    return bytes + encoder.bytesBuffered();
  }

  /** Ends the adding, after which the mapping can be replayed any number of times. */
  @Override
  public void close() throws IOException {
    try {
      encoder.flush();
    } finally {
      if (out != null) {
        out.close();
      }
    }
  }

  void replay(Visitor visitor) {
    List<InputStream> parts = new ArrayList<>();
    held.forEach(block -> parts.add(new ByteArrayInputStream(block)));
    if (file != null) {
      parts.add(file.toInputFile().newStream());
    }
    int[] positions = new int[lastPosition.length];
    long low = 0;
    try (InputStream in = new SequenceInputStream(Collections.enumeration(parts))) {
      Decoder decoder = DecoderFactory.get().binaryDecoder(in, null);
      for (long row = 0; row < rows; row++) {
        int input = decoder.readInt();
        positions[input] += decoder.readInt();
        int output = decoder.readInt();
        if (hashed) {
          decoder.readFixed(hash);
        }
        low = hashed ? halves.getLong(Long.BYTES) : low + decoder.readLong();
        visitor.row(input, positions[input], output, hashed ? halves.getLong(0) : 0, low);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read a compaction's scratch file", e);
    }
  }

  /** Takes the encoder's buffer each time that it is full. */
  private final class Blocks extends OutputStream {
    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value});
    }

    @Override
    public void write(byte[] block, int offset, int length) throws IOException {
      bytes += length;
      if (bytes <= memoryBytes) {
        held.add(Arrays.copyOfRange(block, offset, offset + length));
        return;
      }
      if (out == null) {
        file = scratch.get();
        out = file.create();
      }
      out.write(block, offset, length);
    }
  }
}
