package io.icewake.writer.files;

import java.util.Objects;
import java.util.function.BiConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.jspecify.annotations.Nullable;

/** Writes rows to one data file after another, with one open at a time. */
public final class RollingRowWriter implements AutoCloseable {
  private final FileWriters writers;
  private final PartitionSpec spec;
  private final BiConsumer<DataFile, Boolean> finished;
  private @Nullable StructLike partition;
  private boolean hot;
  private @Nullable DataFileWriter open;

  /**
   * Starts with no partition.
   *
   * @param finished hears of each file, and whether it ended for lack of room
   */
  public RollingRowWriter(
      FileWriters writers, PartitionSpec spec, BiConsumer<DataFile, Boolean> finished) {
    this.writers = writers;
    this.spec = spec;
    this.finished = finished;
  }

  /** Says where the next rows go. */
  public void enter(@Nullable StructLike nextPartition, boolean nextHot) {
    if (hot != nextHot || !Objects.equals(partition, nextPartition)) {
      finishFile();
      partition = nextPartition;
      hot = nextHot;
    }
  }

  /** Returns the row's position in its file, and so 0 if the row begins one. */
  public int add(PackedRow row) {
    if (open == null || !open.hasRoomFor(row)) {
      finishFile(true);
      open = writers.data(spec, partition, hot);
    }
    return open.add(row);
  }

  /** Frees the open file's memory, unless it has so few rows that later ones had better join. */
  public void finishFileUnlessTiny() {
    if (open != null && !open.isTiny()) {
      finishFile();
    }
  }

  public void finishFile() {
    finishFile(false);
  }

  private void finishFile(boolean full) {
    if (open != null) {
      finished.accept(open.finish(), full);
      open = null;
    }
  }

  /** Abandons the open file. */
  @Override
  public void close() {
    if (open != null) {
      open.close();
      open = null;
    }
  }
}
