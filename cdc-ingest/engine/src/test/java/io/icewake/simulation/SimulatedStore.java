package io.icewake.simulation;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.BulkDeletionFailureException;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;

/** Files in memory. As on a disk, a file exists from its creation, and may be left cut short. */
final class SimulatedStore {
  private record Blob(byte[] bytes, long createdMillis) {}

  private final ConcurrentSkipListMap<String, Blob> files = new ConcurrentSkipListMap<>();
  private final Clock clock;
  private Consumer<String> beforeLoss = location -> {};

  SimulatedStore(Clock clock) {
    this.clock = clock;
  }

  /** Tells a listener of each file that is about to be deleted or overwritten. */
  void watch(Consumer<String> listener) {
    beforeLoss = listener;
  }

  boolean has(String location) {
    return files.containsKey(location);
  }

  FileIO io(CallInterceptor interceptor) {
    return new Client(interceptor);
  }

  private void put(String location, byte[] bytes) {
    files.put(location, new Blob(bytes, clock.millis()));
  }

  private byte[] get(String location) {
    Blob blob = files.get(location);
    if (blob == null) {
      throw new NotFoundException("No file %s", location);
    }
    return blob.bytes;
  }

  /** The table and the kind of file: what stays the same from run to run. */
  private static String subject(String location) {
    String[] parts = location.split("/");
    return parts[3] + location.substring(Math.max(location.lastIndexOf('.'), 0));
  }

  @SuppressWarnings("serial") // It never leaves the process.
  private final class Client implements DelegateFileIO {
    private final CallInterceptor interceptor;

    Client(CallInterceptor interceptor) {
      this.interceptor = interceptor;
    }

    @Override
    public InputFile newInputFile(String location) {
      return new Input(this, location);
    }

    @Override
    public OutputFile newOutputFile(String location) {
      return new Output(this, location);
    }

    @Override
    public void deleteFile(String location) {
      pass(ExternalCall.DELETE, subject(location));
      remove(location);
    }

    @Override
    public void deleteFiles(Iterable<String> locations) {
      List<String> all = new ArrayList<>();
      locations.forEach(all::add);
      if (!all.isEmpty() && interceptor.pass(ExternalCall.DELETE, "in bulk") != null) {
        throw new BulkDeletionFailureException(all.size());
      }
      all.forEach(this::remove);
    }

    @Override
    public Iterable<FileInfo> listPrefix(String prefix) {
      pass(ExternalCall.LIST, prefix);
      return files.subMap(prefix, prefix + Character.MAX_VALUE).entrySet().stream()
          .map(
              file ->
                  new FileInfo(
                      file.getKey(), file.getValue().bytes.length, file.getValue().createdMillis))
          .toList();
    }

    @Override
    public void deletePrefix(String prefix) {
      listPrefix(prefix).forEach(file -> remove(file.location()));
    }

    @Override
    public Map<String, String> properties() {
      return Map.of();
    }

    private void remove(String location) {
      beforeLoss.accept(location);
      files.remove(location);
    }

    private void pass(ExternalCall call, String subject) {
      Fault fault = interceptor.pass(call, subject);
      if (fault != null) {
        throw new UncheckedIOException(new IOException(fault.name()));
      }
    }
  }

  private final class Input implements InputFile {
    private final Client client;
    private final String location;

    Input(Client client, String location) {
      this.client = client;
      this.location = location;
    }

    @Override
    public long getLength() {
      return get(location).length;
    }

    @Override
    public SeekableInputStream newStream() {
      client.pass(ExternalCall.READ, subject(location));
      return new InMemoryInputFile(location, get(location)).newStream();
    }

    @Override
    public String location() {
      return location;
    }

    @Override
    public boolean exists() {
      return has(location);
    }
  }

  private final class Output implements OutputFile {
    private final Client client;
    private final String location;

    Output(Client client, String location) {
      this.client = client;
      this.location = location;
    }

    @Override
    public PositionOutputStream create() {
      return createOrOverwrite();
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
      client.pass(ExternalCall.CREATE, subject(location));
      beforeLoss.accept(location);
      put(location, new byte[0]);
      return new Writing(client.interceptor, location);
    }

    @Override
    public String location() {
      return location;
    }

    @Override
    public InputFile toInputFile() {
      return new Input(client, location);
    }
  }

  private final class Writing extends PositionOutputStream {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream(1024);
    private final CallInterceptor interceptor;
    private final String location;
    private boolean closed;

    Writing(CallInterceptor interceptor, String location) {
      this.interceptor = interceptor;
      this.location = location;
    }

    @Override
    public long getPos() {
      return bytes.size();
    }

    @Override
    public void write(int value) {
      bytes.write(value);
    }

    @Override
    public void write(byte[] values, int offset, int length) {
      bytes.write(values, offset, length);
    }

    /** A second close succeeds after a first that failed, as most streams' does. */
    @Override
    public void close() throws IOException {
      if (closed) {
        return;
      }
      closed = true;
      Fault fault = interceptor.pass(ExternalCall.WRITE, subject(location));
      if (has(location)) {
        put(location, Arrays.copyOf(bytes.toByteArray(), bytes.size() / (fault == null ? 1 : 2)));
      }
      if (fault != null) {
        throw new IOException(fault.name());
      }
    }
  }
}
