package io.icewake.writer.feed;

import io.icewake.writer.feed.Change.Op;
import io.icewake.writer.files.RowReader;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Reads what differs between snapshots of one version of a table. */
final class ChangeReader {
  /** Two states whose difference is wanted. A null snapshot is the empty table. */
  record Step(@Nullable Snapshot from, Snapshot to) {}

  private final FileIO io;
  private final TableMetadata table;
  private final long memoryBytes;
  private final EqualityDeleteFilter equality;

  /** One step usually begins where the last ended. */
  private @Nullable SnapshotRows lastRows;

  private @Nullable Snapshot last;

  ChangeReader(FileIO io, TableMetadata table, long memoryBytes) {
    this.io = io;
    this.table = table;
    this.memoryBytes = memoryBytes;
    this.equality = new EqualityDeleteFilter(io, table, memoryBytes / 2);
  }

  /** Emits the sum of the steps' differences. */
  void read(List<Step> steps, ChangeColumns columns, Consumer<Change> out) {
    try (ChangeMatcher matcher = new ChangeMatcher(columns, memoryBytes, out)) {
      for (Step step : steps) {
        SnapshotRows older = rowsOf(step.from());
        SnapshotRows newer = rowsOf(step.to());
        Map<DataFile, RoaringBitmap> removed = older.without(newer, equality);
        Map<DataFile, RoaringBitmap> added = newer.without(older, equality);
        if (steps.size() == 1 && (removed.isEmpty() || added.isEmpty()) && !columns.isHistory()) {
          // There is nothing to match, so the rows need no sorting.
          read(removed, columns.removed, row -> out.accept(columns.change(Op.DELETE, row, null)));
          read(added, columns.added, row -> out.accept(columns.change(Op.INSERT, null, row)));
        } else {
          read(removed, columns.removed, row -> matcher.add(row, false));
          read(added, columns.added, row -> matcher.add(row, true));
        }
      }
      matcher.finish();
    }
  }

  private SnapshotRows rowsOf(@Nullable Snapshot snapshot) {
    if (lastRows == null || !Objects.equals(last, snapshot)) {
      lastRows = new SnapshotRows(io, table, snapshot, lastRows);
      last = snapshot;
    }
    return lastRows;
  }

  private void read(
      Map<DataFile, RoaringBitmap> positionsByFile,
      Schema projection,
      Consumer<@Nullable Object[]> rows) {
    positionsByFile.forEach(
        (file, positions) ->
            RowReader.forEach(io, file, projection, positions, (row, at) -> rows.accept(row)));
  }
}
