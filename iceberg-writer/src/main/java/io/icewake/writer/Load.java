package io.icewake.writer;

import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.iceberg.StructLike;
import org.jspecify.annotations.Nullable;

/**
 * A new copy of a table's rows, or of a slice of them, which the next commit publishes. Where the
 * stored rows can be compared with it, only the differences are written. Otherwise it replaces the
 * rows of a mirror, marks the missing rows of a soft-delete table, and is appended to a history.
 */
public interface Load {
  /**
   * Takes one part of the copy. Parts have no key in common, unless a {@link #patch} has that key,
   * and may be written by several threads at once. Rows in key order make the smallest index.
   *
   * @param bufferBytes the most that this part may hold in memory
   */
  Part part(long bufferBytes);

  /**
   * Takes the latest state of some keys, for a table with a key. Each supersedes that key in all
   * parts, earlier or later, and in the patches that were finished before this one.
   *
   * @param bufferBytes the most that this patch may hold in memory
   */
  Patch patch(long bufferBytes);

  /**
   * Stores a list of all parts and patches that are finished or reused so far, and lets their files
   * outlive the writer. Unless a copy publishes them, they are orphans. Any thread may call it,
   * also while parts are open. Only the last eight lists stay.
   *
   * @return what {@link #reuse} needs, or empty once the copy has ended
   */
  Optional<String> keep();

  /**
   * Takes all that an earlier copy has {@linkplain #keep kept}, as if its parts and patches were
   * added again. Call it before any other part. That copy may have had other columns, if its key
   * was the same and its types can be promoted to this copy's.
   *
   * @param initialDefaults by {@link Column#id}, the values for parts that lack a column, however
   *     many copies ago it was added; such a column is otherwise null
   * @return false, with nothing taken, if the files are gone, are published or do not fit
   */
  boolean reuse(String kept, Map<Integer, Object> initialDefaults);

  /**
   * Ends the copy without publishing it, once no part is open. Kept files stay, and the writer is
   * as it was before the copy began.
   */
  void suspend();

  /**
   * Records that a table which keeps its past lacks some changes from before this copy. It gets the
   * property {@code icewake.last-gap}, and a history also a row whose {@code _op} is {@code gap}.
   * Call it before the first part, and again after a {@link #reuse}, which does not bring it. A
   * mirror needs no mark, and gets none.
   */
  void markGap();

  /**
   * Ends the copy once every part is finished. The writer then takes changes on top of it.
   *
   * @throws TableStateException if a slice cannot be replaced alone, or archived rows cannot be
   *     kept
   */
  void finish();

  /**
   * After {@link #finish}, how many rows were inserted, changed or removed, or -1 if the copy has
   * replaced the table's rows as a whole.
   */
  long differences();

  /** Rows from one thread. Closing a part that is not finished abandons it. */
  interface Part extends AutoCloseable {
    void add(@Nullable Object[] row);

    /**
     * Takes rows as {@link #add} does, but value by value.
     *
     * @param taken sees each row, with the columns of the table's mode, before it is written
     */
    RowBuilder builder(Consumer<StructLike> taken);

    void finish();

    @Override
    void close();
  }

  /** Distinct keys from one thread. Closing a patch that is not finished abandons it. */
  interface Patch extends AutoCloseable {
    /** Takes the whole row that a key has. */
    void put(@Nullable Object[] row);

    /** Takes a key that has no row, in a row whose other columns are ignored. */
    void remove(@Nullable Object[] keyRow);

    void finish();

    @Override
    void close();
  }
}
