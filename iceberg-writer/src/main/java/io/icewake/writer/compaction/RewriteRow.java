package io.icewake.writer.compaction;

import io.icewake.writer.files.RowSize;
import org.apache.iceberg.StructLike;
import org.jspecify.annotations.Nullable;

/** A row on its way to a new file. It is a class only because a record would compare its array. */
final class RewriteRow {
  private static final long OVERHEAD_BYTES = 48;

  final @Nullable Object[] values;

  /** Its file's index among the job's inputs. */
  final int input;

  final int position;
  final long bytes;

  /** Where it goes, or null if that is the partition that it comes from. */
  final @Nullable StructLike partition;

  RewriteRow(@Nullable Object[] values, int input, int position, @Nullable StructLike partition) {
    this.values = values;
    this.input = input;
    this.position = position;
    this.partition = partition;
    this.bytes = RowSize.of(values) + OVERHEAD_BYTES * (partition == null ? 1 : 3);
  }
}
