package io.icewake.mysql.binlog;

import io.icewake.mysql.types.BinlogRow;
import io.icewake.mysql.types.ChangedRow;

/** Where the values of committed rows come from. It is asked in the order of the commits. */
public interface RowValueSource extends AutoCloseable {
  /** The rows keep the bytes that came over the driver's connection. */
  RowValueSource DRIVER = (tableId, event) -> (row, last) -> row;

  /** Takes each row of one rows event in turn, and gives the one to hand on. */
  interface EventRows {
    ChangedRow next(BinlogRow row, boolean last);
  }

  /** It may wait. */
  EventRows rowsOf(String tableId, RowsEventLocation event);

  /** For any thread. */
  @Override
  default void close() {}
}
