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

  private record Positions(
      Map<DataFile, RoaringBitmap> left, Map<DataFile, RoaringBitmap> entered) {}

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
  void read(List<Step> steps, ChangeColumns columns, Consumer<Change> changes) {
    try (ChangeMatcher matcher = new ChangeMatcher(columns, memoryBytes, changes)) {
      for (Step step : steps) {
        Positions diff = compare(step);
        boolean nothingToMatch =
            steps.size() == 1
                && (diff.left().isEmpty() || diff.entered().isEmpty())
                && !columns.isHistory();
        read(
            diff.left(),
            columns.removed(),
            nothingToMatch
                ? row -> changes.accept(new Change(Op.DELETE, columns.asBefore(row), null))
                : row -> matcher.add(row, false));
        read(
            diff.entered(),
            columns.added(),
            nothingToMatch
                ? row -> changes.accept(new Change(Op.INSERT, null, columns.asAfter(row)))
                : row -> matcher.add(row, true));
      }
      matcher.finish();
    }
  }

  private Positions compare(Step step) {
    SnapshotRows older =
        lastRows != null && Objects.equals(last, step.from())
            ? lastRows
            : new SnapshotRows(io, table, step.from(), lastRows);
    SnapshotRows newer = new SnapshotRows(io, table, step.to(), older);
    last = step.to();
    lastRows = newer;
    return new Positions(older.without(newer, equality), newer.without(older, equality));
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
