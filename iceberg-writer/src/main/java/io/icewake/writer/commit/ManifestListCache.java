package io.icewake.writer.commit;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link FileIO} that caches the last manifest list written through it. Iceberg reads each one
 * back twice: after its own commit, and as the parent of the next.
 */
@SuppressWarnings("serial")
final class ManifestListCache implements FileIO {
  /** Room for some hundred manifests. Every table of the pipeline may hold this much. */
  private static final int MAX_BYTES = 32 << 10;

  private final transient Supplier<FileIO> store;
  private transient volatile @Nullable InputFile last;

  ManifestListCache(Supplier<FileIO> store) {
    this.store = store;
  }

  @Override
  public InputFile newInputFile(String location) {
    InputFile known = last;
    return known != null && known.location().equals(location)
        ? known
        : store.get().newInputFile(location);
  }

  @Override
  public InputFile newInputFile(String location, long length) {
    return store.get().newInputFile(location, length);
  }

  @Override
  public OutputFile newOutputFile(String location) {
    OutputFile file = store.get().newOutputFile(location);
    return location.startsWith("/snap-", location.lastIndexOf('/'))
        ? new CachingOutputFile(file)
        : file;
  }

  @Override
  public void deleteFile(String location) {
    store.get().deleteFile(location);
  }

  @Override
  public Map<String, String> properties() {
    return store.get().properties();
  }

  private final class CachingOutputFile implements OutputFile {
    private final OutputFile file;

    CachingOutputFile(OutputFile file) {
      this.file = file;
    }

    @Override
    public PositionOutputStream create() {
      return new CopyingStream(location(), file.create());
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
      return new CopyingStream(location(), file.createOrOverwrite());
    }

    @Override
    public String location() {
      return file.location();
    }

    @Override
    public InputFile toInputFile() {
      return file.toInputFile();
    }
  }

  private final class CopyingStream extends PositionOutputStream {
    private final String location;
    private final PositionOutputStream out;
    private final ByteArrayOutputStream copy = new ByteArrayOutputStream();

    CopyingStream(String location, PositionOutputStream out) {
      this.location = location;
      this.out = out;
    }

    @Override
    public long getPos() throws IOException {
      return out.getPos();
    }

    @Override
    public void write(int value) throws IOException {
      out.write(value);
      copy.write(value);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      out.write(bytes, offset, length);
      copy.write(bytes, offset, length);
    }

    @Override
    public void close() throws IOException {
      out.close();
      last = copy.size() <= MAX_BYTES ? new InMemoryInputFile(location, copy.toByteArray()) : null;
    }
  }
}
