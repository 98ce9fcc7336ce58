package io.icewake.writer.compaction;

import io.icewake.index.Place;
import io.icewake.writer.files.PackedRow;
import org.apache.iceberg.StructLike;
import org.jspecify.annotations.Nullable;

/** A row on its way to a new file. */
final class RewriteRow {
  private static final long OVERHEAD_BYTES = 48;

  /** Its columns, and then the place that it comes from, which only a spilled run stores. */
  final PackedRow values;

  /** Its file's index among the job's inputs. */
  final int input;

  final int position;
  final long bytes;

  /** Settles most comparisons without a visit to the values. */
  final long sortPrefix;

  /** Its new partition, or null if it stays in its old one. */
  final @Nullable StructLike partition;

  RewriteRow(PackedRow values, int sortColumn, @Nullable StructLike partition) {
    long origin = values.number(values.size() - 1);
    this.values = values;
    this.input = Place.file(origin);
    this.position = (int) Place.row(origin);
    this.sortPrefix = values.sortPrefix(sortColumn);
    this.partition = partition;
    this.bytes = values.heapBytes() + OVERHEAD_BYTES * (partition == null ? 1 : 3);
  }
}
