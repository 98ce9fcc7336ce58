package io.icewake.writer;

import org.jspecify.annotations.Nullable;

/**
 * One change to a table.
 *
 * <p>A row has one value for each column of the current {@link TableShape}, in Iceberg's internal
 * form: {@code Boolean}, {@code Integer} (also days), {@code Long} (also microseconds), {@code
 * Float}, {@code Double}, {@code BigDecimal} at the column's scale, {@code String}, {@code
 * ByteBuffer}, {@code List} or {@code Map}. The writer takes the arrays over and may change them.
 */
public sealed interface RowChange {
  /** A new row. It replaces any row with the same key. */
  record Insert(@Nullable Object[] row) implements RowChange {}

  /**
   * A changed row, which may hold {@link Unchanged#VALUE} in any column outside the key.
   *
   * @param before at least the old key, or the whole old row of a table with no key; may be null if
   *     the key did not change
   */
  record Update(@Nullable Object @Nullable [] before, @Nullable Object[] row)
      implements RowChange {}

  /**
   * A removed row.
   *
   * @param before at least the key, or the whole row of a table with no key
   */
  record Delete(@Nullable Object[] before) implements RowChange {}

  /** The removal of every row. */
  record Truncate() implements RowChange {}
}
