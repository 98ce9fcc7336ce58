package io.icewake.writer;

import org.jspecify.annotations.Nullable;

/**
 * A whole new copy of a table's rows, which the next commit publishes. It replaces the rows of a
 * mirror, marks the missing rows of a soft-delete table, and is appended to a history.
 */
public interface Load {
  /**
   * Takes one part of the copy. Parts have no key in common, and may be written by several threads
   * at once. Rows in key order make the smallest index.
   *
   * @param bufferBytes the most that this part may hold in memory
   */
  Part part(long bufferBytes);

  /** Ends the copy once every part is finished. The writer then takes changes on top of it. */
  void finish();

  /** Rows from one thread. Closing a part that is not finished abandons it. */
  interface Part extends AutoCloseable {
    void add(@Nullable Object[] row);

    void finish();

    @Override
    void close();
  }
}
