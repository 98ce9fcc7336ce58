package io.icewake.writer.compaction;

import org.jspecify.annotations.Nullable;

/** Rows, one after another. */
interface Cursor extends AutoCloseable {
  /** The next row, or null at the end. */
  @Nullable MovingRow next();

  @Override
  default void close() {}
}
