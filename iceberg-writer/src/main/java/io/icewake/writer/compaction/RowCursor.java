package io.icewake.writer.compaction;

import org.jspecify.annotations.Nullable;

/** Rows, one after another. */
interface RowCursor extends AutoCloseable {
  /** The next row, or null at the end. */
  @Nullable RewriteRow next();

  @Override
  default void close() {}
}
