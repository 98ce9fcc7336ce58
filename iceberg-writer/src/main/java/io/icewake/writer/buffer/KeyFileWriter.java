package io.icewake.writer.buffer;

import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.schema.RowKeys;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.PartitionSpec;

/** Gathers keys, and writes them as sorted files in the form of an equality delete. */
final class KeyFileWriter {
  /**
   * A spill leaves this much in memory, so that a small buffer does not make a file for each key.
   */
  private static final long HELD_BYTES = 32 << 10;

  private final FileWriters writers;
  private final RowKeys keys;
  private final Consumer<DeleteFile> written;
  private List<PackedRow> held = new ArrayList<>();

  KeyFileWriter(FileWriters writers, RowKeys keys, Consumer<DeleteFile> written) {
    this.writers = writers;
    this.keys = keys;
    this.written = written;
  }

  void add(PackedRow row) {
    held.add(keys.keyRow(row));
  }

  boolean isEmpty() {
    return held.isEmpty();
  }

  void writeUnlessTiny() {
    long bytes = 0;
    for (int i = 0; i < held.size() && bytes <= HELD_BYTES; i++) {
      bytes += held.get(i).heapBytes();
    }
    if (bytes > HELD_BYTES) {
      write();
    }
  }

  void write() {
    if (!held.isEmpty()) {
      held.sort(keys.keyRowOrder());
      written.accept(
          writers.equalityDeletes(keys.projection(), held, PartitionSpec.unpartitioned()));
      clear();
    }
  }

  void clear() {
    held = new ArrayList<>();
  }
}
