package io.icewake.writer.commit;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;

/**
 * A {@link FileIO} that builds each manifest list in memory, until {@link #flush}, and caches the
 * last. Iceberg reads each one back twice: after its own commit, and as the parent of the next.
 */
@SuppressWarnings("serial")
final class ManifestListCache implements FileIO {
  /** Room for some hundred manifests. Every table of the pipeline may hold this much. */
  private static final int MAX_BYTES = 32 << 10;

  private final transient Supplier<FileIO> store;
  private transient @Nullable InMemoryOutputFile last;
  private boolean unwritten;

  ManifestListCache(Supplier<FileIO> store) {
    this.store = store;
  }

  /** Writes the new manifest list to the store, which must happen before a commit names it. */
  void flush() {
    if (last != null && unwritten) {
      byte[] bytes = last.toByteArray();
      try (OutputStream out = store.get().newOutputFile(last.location()).createOrOverwrite()) {
        out.write(bytes);
      } catch (IOException e) {
        throw new UncheckedIOException("Cannot write " + last.location(), e);
      }
      unwritten = false;
      last = bytes.length <= MAX_BYTES ? last : null;
    }
  }

  @Override
  public InputFile newInputFile(String location) {
    return last != null && last.location().equals(location)
        ? last.toInputFile()
        : store.get().newInputFile(location);
  }

  @Override
  public InputFile newInputFile(String location, long length) {
    return store.get().newInputFile(location, length);
  }

  @Override
  public OutputFile newOutputFile(String location) {
    if (!location.startsWith("/snap-", location.lastIndexOf('/'))) {
      return store.get().newOutputFile(location);
    }
    last = new InMemoryOutputFile(location);
    unwritten = true;
    return last;
  }

  @Override
  public void deleteFile(String location) {
    store.get().deleteFile(location);
  }

  @Override
  public Map<String, String> properties() {
    return store.get().properties();
  }
}
