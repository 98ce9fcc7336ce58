package io.icewake.writer.files;

import io.icewake.writer.files.FileCache.CacheKey;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.IOUtil;
import org.apache.iceberg.io.RangeReadable;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/**
 * Reads ranges of one file of a known length. A local disk is asked for just the bytes needed, when
 * they are needed. A remote store charges for each request, so there ranges are announced and near
 * ones are fetched together.
 */
final class FileRanges implements AutoCloseable {
  /** A store sends about this much in the time that another request would take. */
  private static final int REMOTE_GAP = 1 << 20;

  private static final int MOST_JOINED_BYTES = 16 << 20;
  private static final int MOST_SCRATCH_BYTES = 256 << 10;
  private static final int HEADER_BYTES = 256;
  private static final FileCache CACHE =
      new FileCache(Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 32));

  record Range(long start, long end) {}

  /** Reads one of Parquet's Thrift structures. */
  interface Parser<T> {
    T parse(InputStream in) throws IOException;
  }

  final String location;
  final long length;
  final boolean remote;
  private final FileIO io;
  private final NavigableMap<Long, byte[]> held = new TreeMap<>();
  private byte[] tail = new byte[0];
  private byte[] scratch = new byte[0];
  private @Nullable SeekableInputStream stream;
  private long parsedEnd;

  FileRanges(FileIO io, String location, long length) {
    this.io = io;
    this.location = location;
    this.length = length;
    this.remote = !LocalFileIO.isLocal(location);
  }

  /** Holds at least so many of the file's last bytes from now on, and all of a small file. */
  void holdTail(long count) {
    if (tail.length == 0) {
      byte[] known = CACHE.get(key(new Range(length, length)));
      tail = known == null ? tail : known;
    }
    if (tail.length < count) {
      boolean small = length <= (remote ? 256 << 10 : 32 << 10);
      long size = small ? length : Math.max(count, remote ? 64 << 10 : 8 << 10);
      tail = fetch(length - size, new byte[Math.toIntExact(size)], (int) size);
    }
  }

  /** Announces the next reads, in place of those announced before. */
  void prefetch(List<Range> ranges) {
    held.clear();
    if (remote) {
      fetchTogether(ranges);
    }
  }

  /** The same for indexes and filters, which the next reader of this file will want again. */
  void prefetchMetadata(List<Range> ranges) {
    held.clear();
    if (tail.length == length) {
      return;
    }
    CACHE.put(key(new Range(length, length)), tail);
    List<Range> missing = new ArrayList<>();
    for (Range range : ranges) {
      byte[] known = CACHE.get(key(range));
      if (known != null) {
        held.put(range.start, known);
      } else if (range.start < length - tail.length) {
        missing.add(range);
      }
    }
    fetchTogether(missing);
    for (Range range : missing) {
      ByteBuffer bytes = read(range.start, (int) (range.end - range.start));
      CACHE.put(key(range), ByteBuffers.toByteArray(bytes));
    }
  }

  /** The bytes, which must not be changed, between the position and the limit. */
  ByteBuffer read(long start, int count) {
    ByteBuffer bytes = heldFrom(start);
    return bytes != null && bytes.remaining() >= count
        ? bytes.limit(bytes.position() + count)
        : ByteBuffer.wrap(fetch(start, new byte[count], count));
  }

  /** The same, but only good until the next call. */
  ByteBuffer borrow(long start, int count) {
    if (count > MOST_SCRATCH_BYTES || heldFrom(start) != null) {
      return read(start, count);
    }
    scratch = scratch.length < count ? new byte[count + count / 4] : scratch;
    return ByteBuffer.wrap(fetch(start, scratch, count), 0, count);
  }

  /** Reads a structure whose length is not known, and which then ends at {@link #parsedEnd}. */
  <T> T parse(long start, Parser<T> parser) {
    parsedEnd = start;
    try {
      return parser.parse(new Onward());
    } catch (IOException e) {
      throw failure(e);
    }
  }

  long parsedEnd() {
    return parsedEnd;
  }

  UncheckedIOException failure(IOException cause) {
    return new UncheckedIOException("Cannot read " + location, cause);
  }

  /** A writer that is opened again has a new FileIO, and so finds a file that was restored. */
  private CacheKey key(Range range) {
    return new CacheKey(List.of(System.identityHashCode(io), range), location);
  }

  private @Nullable ByteBuffer heldFrom(long start) {
    long inTail = start - (length - tail.length);
    if (inTail >= 0 && inTail < tail.length) {
      return ByteBuffer.wrap(tail).position((int) inTail);
    }
    Map.Entry<Long, byte[]> before = held.floorEntry(start);
    return before == null || start - before.getKey() >= before.getValue().length
        ? null
        : ByteBuffer.wrap(before.getValue()).position((int) (start - before.getKey()));
  }

  private void fetchTogether(List<Range> ranges) {
    List<Range> sorted = new ArrayList<>(ranges);
    sorted.removeIf(
        one -> one.start >= length - tail.length || one.end - one.start > Integer.MAX_VALUE / 2);
    sorted.sort(Comparator.comparingLong(Range::start));
    for (int at = 0; at < sorted.size(); ) {
      long start = sorted.get(at).start;
      long end = sorted.get(at++).end;
      while (at < sorted.size()
          && sorted.get(at).start - end <= (remote ? REMOTE_GAP : 0)
          && sorted.get(at).end - start <= MOST_JOINED_BYTES) {
        end = Math.max(end, sorted.get(at++).end);
      }
      held.subMap(start, end).clear();
      held.put(start, fetch(start, new byte[(int) (end - start)], (int) (end - start)));
    }
  }

  private byte[] fetch(long start, byte[] into, int count) {
    try {
      if (start < 0 || start + count > length) {
        throw new EOFException("It has no " + count + " bytes at " + start);
      }
      stream = stream == null ? io.newInputFile(location, length).newStream() : stream;
      // A stream's own read would hold one of the store's few connections until it is closed.
      if (stream instanceof RangeReadable bounded) {
        try {
          bounded.readFully(start, into, 0, count);
          return into;
        } catch (IOException | RuntimeException e) {
          // Only the stream's own reads mend a broken connection, and tell a missing file as such.
          return stream(stream, start, into, count);
        }
      }
      return stream(stream, start, into, count);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private static byte[] stream(SeekableInputStream in, long start, byte[] into, int count)
      throws IOException {
    in.seek(start);
    IOUtil.readFully(in, into, 0, count);
    return into;
  }

  @Override
  public void close() {
    try {
      if (stream != null) {
        stream.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot close " + location, e);
    }
  }

  private final class Onward extends InputStream {
    private ByteBuffer bytes = ByteBuffer.allocate(0);

    @Override
    public int read() {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] into, int offset, int wanted) {
      if (!bytes.hasRemaining() && !refill(wanted)) {
        return -1;
      }
      int count = Math.min(wanted, bytes.remaining());
      bytes.get(into, offset, count);
      parsedEnd += count;
      return count;
    }

    private boolean refill(int wanted) {
      ByteBuffer next = heldFrom(parsedEnd);
      int count = (int) Math.min(Math.max(wanted, HEADER_BYTES), length - parsedEnd);
      bytes = next != null ? next : count > 0 ? FileRanges.this.read(parsedEnd, count) : bytes;
      return bytes.hasRemaining();
    }
  }
}
