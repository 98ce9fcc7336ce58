package io.icewake.writer.buffer;

import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import io.icewake.writer.files.DataFileWriter;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.RowSize;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.schema.PartitionGroups;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.jspecify.annotations.Nullable;

/** Writes flushed rows to the open commit's data files, one file at a time, and indexes them. */
final class RowAppender {
  /** Fewer rows of a partition share one file: a second would cost more than parting them saves. */
  private static final int LEAST_ROWS_TO_PART = 256;

  private record OpenFile(
      StoredFile stored, DataFileWriter writer, @Nullable PartitionKey partition, boolean hot) {}

  private final OpenCommit commit;
  private final FileWriters writers;
  private final PartitionSpec spec;
  private @Nullable OpenFile open;

  RowAppender(OpenCommit commit, FileWriters writers) {
    this.commit = commit;
    this.writers = writers;
    this.spec = commit.layout().spec();
  }

  /**
   * Keeps the order within each file. Each row is let go once it is written, since the open row
   * group may come to hold as many bytes as the buffer did.
   */
  void write(List<BufferEntry> entries) {
    if (spec.fields().isEmpty()) {
      write(null, entries);
      return;
    }
    PartitionGroups<BufferEntry> partitions = new PartitionGroups<>(commit.layout());
    for (BufferEntry entry : entries) {
      if (entry.count > 0) {
        partitions.add(entry.row(), entry);
      }
    }
    partitions.groups().forEach(this::write);
  }

  /**
   * Frees the open file's memory, unless it has so few rows that the next spill had better join.
   */
  void finishFileUnlessTiny() {
    if (open != null && !open.writer().isTiny()) {
      finishFile();
    }
  }

  void finishFile() {
    if (open != null) {
      open.stored().written(open.writer().finish());
      open = null;
    }
  }

  void abandon() {
    if (open != null) {
      open.writer().close();
      open = null;
    }
  }

  private void write(@Nullable PartitionKey partition, List<BufferEntry> entries) {
    TableIndex index = commit.index().ifLoaded();
    if (index == null || entries.size() < LEAST_ROWS_TO_PART) {
      write(partition, entries, false, index);
      return;
    }
    List<BufferEntry> hot = new ArrayList<>();
    List<BufferEntry> cold = new ArrayList<>(entries.size());
    for (BufferEntry entry : entries) {
      if (entry.count > 0) {
        (index.isHot(entry.high, entry.low) ? hot : cold).add(entry);
      }
    }
    write(partition, cold, false, index);
    write(partition, hot, true, index);
  }

  private void write(
      @Nullable PartitionKey partition,
      List<BufferEntry> entries,
      boolean hot,
      @Nullable TableIndex index) {
    if (open != null && !entries.isEmpty()) {
      if (open.hot() != hot || !Objects.equals(open.partition(), partition)) {
        finishFile();
      }
    }
    for (BufferEntry entry : entries) {
      for (int copy = 0; copy < entry.count; copy++) {
        @Nullable Object[] row = entry.row();
        long bytes = RowSize.of(row);
        if (open == null || !open.writer().hasRoomFor(bytes)) {
          finishFile();
          open =
              new OpenFile(
                  commit.files().add(spec), writers.data(spec, partition, hot), partition, hot);
        }
        int position = open.writer().add(row, bytes);
        if (index != null) {
          index.put(entry.high, entry.low, Place.of(open.stored().id(), position));
        }
      }
      entry.release();
    }
  }
}
