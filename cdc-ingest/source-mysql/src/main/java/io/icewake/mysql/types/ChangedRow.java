package io.icewake.mysql.types;

import io.icewake.source.DataChangeEvent;

/** A changed row of the binlog, from either reader. {@link RowImageReader} gives its values. */
public sealed interface ChangedRow extends DataChangeEvent permits BinlogRow, DeserializedRow {
  @Override
  TableMap schema();

  ChangedRow withTableId(String other);

  boolean hasBefore();

  boolean hasAfter();

  /** The value of a TIMESTAMP(6) column that is not null, in the before or the after image. */
  long timestampMicros(boolean inAfter, int ordinal);

  /**
   * Whether a system-versioned row's end is the greatest TIMESTAMP: that of 2038, or of 2106 since
   * MariaDB 11.5.
   */
  default boolean isCurrent(boolean inAfter, int rowEndOrdinal) {
    return (timestampMicros(inAfter, rowEndOrdinal) + 1) % (1_000_000L << 31) == 0;
  }
}
