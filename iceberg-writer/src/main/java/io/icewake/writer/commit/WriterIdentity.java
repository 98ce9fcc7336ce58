package io.icewake.writer.commit;

import io.icewake.writer.Shard;
import org.jspecify.annotations.Nullable;

/**
 * The pipeline and epoch that write a table, and its source table.
 *
 * @param shard null for the owner of the whole table
 */
public record WriterIdentity(
    String pipeline, long epoch, String sourceTable, @Nullable Shard shard) {
  /** The owner of a whole table. */
  public WriterIdentity(String pipeline, long epoch, String sourceTable) {
    this(pipeline, epoch, sourceTable, null);
  }
}
