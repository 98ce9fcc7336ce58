package io.icewake.writer.buffer;

import static java.util.Objects.requireNonNull;

import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RollingRowWriter;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.schema.PartitionGroups;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.jspecify.annotations.Nullable;

/** Writes flushed rows to the open commit's data files, one file at a time, and indexes them. */
final class RowAppender {
  /**
   * Fewer rows of a partition share one file: a second would cost more than separating hot keys
   * saves.
   */
  private static final int MIN_ROWS_TO_SEPARATE = 4096;

  private final OpenCommit commit;
  private final PartitionSpec spec;
  private final RollingRowWriter output;
  private @Nullable StoredFile file;

  RowAppender(OpenCommit commit, FileWriters writers) {
    this.commit = commit;
    this.spec = commit.layout().spec();
    this.output =
        new RollingRowWriter(writers, spec, (data, full) -> requireNonNull(file).written(data));
  }

  RollingRowWriter output() {
    return output;
  }

  /**
   * Keeps the order within each file. Each row is let go once it is written, which makes room for
   * the open row group, unless it shares a block with rows that are still to come.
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

  private void write(@Nullable PartitionKey partition, List<BufferEntry> entries) {
    TableIndex index = commit.index().ifLoaded();
    if (index == null || entries.size() < MIN_ROWS_TO_SEPARATE) {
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
    if (!entries.isEmpty()) {
      output.enter(partition, hot);
    }
    for (BufferEntry entry : entries) {
      for (int copy = 0; copy < entry.count; copy++) {
        int position = output.add(entry.row());
        file = position == 0 ? commit.files().add(spec) : requireNonNull(file);
        if (index != null) {
          index.put(entry.high, entry.low, Place.of(file.id(), position));
        }
      }
      entry.setRow(PackedRow.EMPTY);
    }
  }
}
