package io.icewake.mysql.binlog;

import io.icewake.mysql.position.BinlogPosition;

/**
 * Where a rows event is. Its own offset would not tell: the events of a compressed transaction have
 * none, nor have those of MariaDB 11.4.
 *
 * @param transaction the file and offset after its transaction's GTID event
 * @param number among the transaction's rows events, of any table, from 0
 */
public record RowsEventLocation(BinlogPosition transaction, int number, Stamp stamp) {
  /** What two readers of the same event must both find in it. */
  public record Stamp(long seconds, long server, long tableNumber) {}
}
