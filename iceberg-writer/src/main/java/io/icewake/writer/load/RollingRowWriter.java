package io.icewake.writer.load;

import io.icewake.writer.files.DataFileWriter;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.RowSize;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.jspecify.annotations.Nullable;

/** Writes rows to one file after another, with one open at a time. */
final class RollingRowWriter implements AutoCloseable {
  private final FileWriters writers;
  private final PartitionSpec spec;
  private final List<DataFile> files = new ArrayList<>();
  private @Nullable PartitionKey partition;
  private @Nullable DataFileWriter open;

  RollingRowWriter(FileWriters writers, PartitionSpec spec) {
    this.writers = writers;
    this.spec = spec;
  }

  void enter(PartitionKey next) {
    if (!next.equals(partition)) {
      finishFile();
      partition = next;
    }
  }

  void add(@Nullable Object[] row) {
    long bytes = RowSize.of(row);
    if (open == null || !open.hasRoomFor(bytes)) {
      finishFile();
      open = writers.data(spec, partition, false);
    }
    open.add(row, bytes);
  }

  /** The files so far, which {@link #close} would still delete. */
  List<DataFile> finish() {
    finishFile();
    return List.copyOf(files);
  }

  /** Deletes all that was written. */
  @Override
  public void close() {
    if (open != null) {
      open.close();
      open = null;
    }
    files.forEach(file -> writers.store().discard(file.location()));
    files.clear();
  }

  private void finishFile() {
    if (open != null) {
      files.add(open.finish());
      open = null;
    }
  }
}
