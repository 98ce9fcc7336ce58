package io.icewake.writer.load;

import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;

/** Groups of rows that are set aside in scratch files, and read back once, in order. */
final class PartitionRun implements AutoCloseable {
  private final TableLayout layout;
  private final FileIO io;
  private final RollingRowWriter scratch;
  private final Deque<DataFile> unread = new ArrayDeque<>();
  private int[] sizes = new int[0];
  private @Nullable RowReader reader;

  PartitionRun(TableLayout layout, FileWriters writers) {
    this.layout = layout;
    this.io = writers.store().io();
    this.scratch = new RollingRowWriter(writers, PartitionSpec.unpartitioned());
  }

  void write(List<List<@Nullable Object[]>> groups) {
    sizes = groups.stream().mapToInt(List::size).toArray();
    groups.forEach(rows -> rows.forEach(scratch::add));
    unread.addAll(scratch.finish());
  }

  /** Copies the next group, which has this number. */
  void copy(int group, RollingRowWriter into) {
    for (int left = group < sizes.length ? sizes[group] : 0; left > 0; left--) {
      while (reader == null || !reader.next()) {
        closeReader();
        reader = RowReader.open(io, unread.remove(), layout.schema());
      }
      into.add(reader.row());
    }
  }

  @Override
  public void close() {
    closeReader();
    scratch.close();
  }

  private void closeReader() {
    if (reader != null) {
      reader.close();
      reader = null;
    }
  }
}
