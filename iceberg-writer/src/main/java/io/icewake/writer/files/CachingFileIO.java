package io.icewake.writer.files;

import io.icewake.writer.files.FileCache.CacheKey;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;

/**
 * One writer's way to a remote store. It keeps the small data files, delete files and manifests
 * that it writes or reads, since those never change. Any thread may use it.
 *
 * <p>Instances share a {@link FileCache}, but each sees only its own files. So a writer that is
 * opened again after a failure finds what the store really has, as does everything that is not a
 * writer. Local files are left to the operating system's cache.
 */
@SuppressWarnings("serial")
public final class CachingFileIO implements FileIO {
  private final transient Supplier<FileIO> store;
  private final transient FileCache cache;
  private final transient Object owner = new Object();

  /** The store is asked for anew each time, since a catalog may replace it. */
  public CachingFileIO(Supplier<FileIO> store, FileCache cache) {
    this.cache = cache;
    this.store = store;
  }

  /** Makes room by dropping a file that will not be read again. */
  public void forget(String location) {
    cache.remove(new CacheKey(owner, location));
  }

  @Override
  public InputFile newInputFile(String location) {
    byte[] bytes = cache.get(new CacheKey(owner, location));
    return bytes == null
        ? store.get().newInputFile(location)
        : new CachedInput(location, bytes.length);
  }

  @Override
  public InputFile newInputFile(String location, long length) {
    return isCacheable(location) && cache.takes(length)
        ? new CachedInput(location, (int) length)
        : store.get().newInputFile(location, length);
  }

  @Override
  public OutputFile newOutputFile(String location) {
    OutputFile file = store.get().newOutputFile(location);
    return isCacheable(location) ? new CachedOutput(file) : file;
  }

  @Override
  public void deleteFile(String location) {
    forget(location);
    store.get().deleteFile(location);
  }

  @Override
  public Map<String, String> properties() {
    return store.get().properties();
  }

  private static boolean isCacheable(String location) {
    return !LocalFileIO.isLocal(location)
        && (location.endsWith(".parquet")
            || location.endsWith(".avro")
            || location.endsWith(".puffin"));
  }

  private final class CachedInput implements InputFile {
    private final String location;
    private final int length;

    CachedInput(String location, int length) {
      this.location = location;
      this.length = length;
    }

    @Override
    public String location() {
      return location;
    }

    @Override
    public long getLength() {
      return length;
    }

    @Override
    public boolean exists() {
      return store.get().newInputFile(location).exists();
    }

    @Override
    public SeekableInputStream newStream() {
      CacheKey key = new CacheKey(owner, location);
      byte[] bytes = cache.get(key);
      if (bytes == null) {
        try (InputStream in = store.get().newInputFile(location, length).newStream()) {
          // Only a stream that has reached its end gives its connection back.
          bytes = in.readNBytes(length + 1);
        } catch (IOException e) {
          throw new UncheckedIOException("Cannot read " + location, e);
        }
        if (bytes.length != length) {
          return store.get().newInputFile(location, length).newStream();
        }
        cache.put(key, bytes);
      }
      return new InMemoryInputFile(location, bytes).newStream();
    }
  }

  private final class CachedOutput implements OutputFile {
    private final OutputFile file;

    CachedOutput(OutputFile file) {
      this.file = file;
    }

    @Override
    public String location() {
      return file.location();
    }

    /** Each name has a fresh UUID, so the store need not be asked whether it is taken. */
    @Override
    public PositionOutputStream create() {
      return createOrOverwrite();
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
      return new CopyingStream(new CacheKey(owner, location()), file.createOrOverwrite());
    }

    @Override
    public InputFile toInputFile() {
      return newInputFile(location());
    }
  }

  /** Caches a file once the store has taken it. */
  private final class CopyingStream extends PositionOutputStream {
    private final CacheKey key;
    private final PositionOutputStream out;
    private @Nullable ByteArrayOutputStream copy = new ByteArrayOutputStream(0);

    CopyingStream(CacheKey key, PositionOutputStream out) {
      this.key = key;
      this.out = out;
    }

    @Override
    public long getPos() throws IOException {
      return out.getPos();
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      ByteArrayOutputStream kept = copy;
      copy = null;
      out.write(bytes, offset, length);
      if (kept != null && cache.takes((long) kept.size() + length)) {
        kept.write(bytes, offset, length);
        copy = kept;
      }
    }

    @Override
    public void close() throws IOException {
      ByteArrayOutputStream kept = copy;
      copy = null;
      out.close();
      if (kept != null && cache.takes(kept.size())) {
        cache.put(key, kept.toByteArray());
      }
    }
  }
}
