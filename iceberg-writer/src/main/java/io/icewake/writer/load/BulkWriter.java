package io.icewake.writer.load;

import io.icewake.index.KeyKind;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RollingRowWriter;
import io.icewake.writer.schema.PartitionGroups;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionKey;
import org.jspecify.annotations.Nullable;

/**
 * Writes any number of stored rows into any number of partitions, in bounded memory and with one
 * data file open. Rows keep their order within a partition, apart from those of many megabytes and
 * those that {@link KeyRuns} sorts.
 *
 * <p>A full buffer whose partitions are too small for files of their own is spilled as a run, in
 * partition order. Runs are then merged, which makes one file for each partition out of many
 * buffers.
 */
final class BulkWriter implements AutoCloseable {
  private static final int MOST_RUNS = 16;
  private static final long WORTH_A_FILE_BYTES = 8 << 20;

  private final TableLayout layout;
  private final FileWriters writers;
  private final long bufferBytes;
  private final RollingRowWriter output;
  private final List<DataFile> files = new ArrayList<>();
  private final List<PartitionRun> runs = new ArrayList<>();

  /** The order in which the runs have their partitions. */
  private final Set<PartitionKey> order = new LinkedHashSet<>();

  private PartitionGroups<PackedRow> buffer;
  private long buffered;
  private final @Nullable SortedBatches batches;

  BulkWriter(TableLayout layout, FileWriters writers, long memoryBytes) {
    this.layout = layout;
    this.writers = writers;
    this.bufferBytes = memoryBytes * 3 / 4;
    long rowGroupBytes = layout.spec().fields().isEmpty() ? memoryBytes / 2 : memoryBytes / 4;
    this.output =
        new RollingRowWriter(
            writers.withRowGroupsOfAtMost(rowGroupBytes),
            layout.spec(),
            (file, full) -> files.add(file));
    this.buffer = new PartitionGroups<>(layout);
    RowKeys keys = new RowKeys(layout);
    boolean searched = keys.kind() != KeyKind.MULTISET && writers.hasBloomFilter(keys.probeField());
    this.batches = searched ? new SortedBatches(keys.order(), memoryBytes / 2, output::add) : null;
  }

  /** Writes the rows that some work gives, and deletes them if it fails. */
  static List<DataFile> write(
      TableLayout layout, FileWriters writers, Consumer<Consumer<PackedRow>> rows) {
    BulkWriter output = new BulkWriter(layout, writers, RemainingRows.BUFFER_BYTES);
    try {
      rows.accept(output::add);
      return output.finish();
    } catch (RuntimeException e) {
      output.close();
      throw e;
    }
  }

  void add(PackedRow row) {
    if (layout.spec().fields().isEmpty()) {
      if (batches == null) {
        output.add(row);
      } else {
        batches.add(row);
      }
      return;
    }
    long bytes = row.heapBytes();
    if (bytes >= WORTH_A_FILE_BYTES) {
      // In a merge, each run could hold such a row at once.
      PartitionGroups<PackedRow> alone = new PartitionGroups<>(layout);
      alone.add(row, row);
      write(alone.groups());
      return;
    }
    buffer.add(row, row);
    buffered += bytes + Long.BYTES;
    if (buffered <= bufferBytes) {
      return;
    }
    if (buffered / buffer.groups().size() >= WORTH_A_FILE_BYTES) {
      write(takeBuffer());
      return;
    }
    spillRun();
    if (runs.size() == MOST_RUNS) {
      merge();
    }
  }

  /** The files, which {@link #close} would still delete. */
  List<DataFile> finish() {
    if (batches != null) {
      batches.flush();
    }
    if (runs.isEmpty()) {
      write(takeBuffer());
    } else {
      spillRun();
      merge();
    }
    output.finishFile();
    return List.copyOf(files);
  }

  private void write(Map<PartitionKey, List<PackedRow>> groups) {
    groups.forEach(
        (partition, rows) -> {
          output.enter(partition, false);
          rows.forEach(output::add);
        });
  }

  private void spillRun() {
    Map<PartitionKey, List<PackedRow>> groups = takeBuffer();
    order.addAll(groups.keySet());
    long groupBytes = Math.max(bufferBytes / (4 * MOST_RUNS), 64 << 10);
    PartitionRun run =
        new PartitionRun(layout, FileWriters.scratch(writers.store(), layout.schema(), groupBytes));
    runs.add(run);
    run.write(order.stream().map(partition -> groups.getOrDefault(partition, List.of())).toList());
  }

  private void merge() {
    int group = 0;
    for (PartitionKey partition : order) {
      output.enter(partition, false);
      for (PartitionRun run : runs) {
        run.copy(group, output);
      }
      group++;
    }
    closeRuns();
  }

  private Map<PartitionKey, List<PackedRow>> takeBuffer() {
    Map<PartitionKey, List<PackedRow>> groups = buffer.groups();
    if (batches != null) {
      groups.values().forEach(batches::arrange);
    }
    buffer = new PartitionGroups<>(layout);
    buffered = 0;
    return groups;
  }

  private void closeRuns() {
    runs.forEach(PartitionRun::close);
    runs.clear();
    order.clear();
  }

  /** Deletes all that was written. */
  @Override
  public void close() {
    closeRuns();
    output.close();
    files.forEach(file -> writers.store().discard(file.location()));
  }
}
