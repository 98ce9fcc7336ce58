package io.icewake.mysql.binlog;

import static io.icewake.failure.StandardErrorCode.SOURCE_CHANGED;

import io.icewake.failure.OutageException;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.position.BinlogPosition;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/**
 * Reads the rows of a transaction that was too large to hold, on a connection of their own.
 *
 * @param routers makes a router that has seen no table map
 */
record TransactionRereader(MysqlConnections connections, Supplier<RowsEventRouter> routers) {
  /**
   * Routes a transaction's rows events.
   *
   * @param start the file and offset after its GTID event
   * @param count how many it has
   * @param undone the numbers of those that were rolled back
   * @param targets what takes the event of each number
   */
  void read(
      BinlogPosition start, int count, BitSet undone, IntFunction<RowsEventRouter.Target> targets) {
    RowsEventRouter router = routers.get();
    AtomicInteger number = new AtomicInteger();
    Consumer<BinlogEvent> route =
        event -> {
          boolean startsFile = event.type() == BinlogEvent.FORMAT_DESCRIPTION;
          if (event.isGtid() || (startsFile && event.seconds() != start.created())) {
            String cause = "The binary log no longer has the transaction at " + start + ".";
            throw new OutageException(SOURCE_CHANGED, cause, "");
          } else if (event.type() == BinlogEvent.TABLE_MAP) {
            router.tables().add(event.body());
          } else if (event.holdsRows()) {
            int at = number.getAndIncrement();
            if (undone.get(at)) {
              router.tables().endMaps();
            } else {
              router.route(event, targets.apply(at));
            }
          }
        };
    int needed = undone.previousClearBit(count - 1) + 1;
    try (BinlogDump dump = new BinlogDump(connections, start)) {
      while (number.get() < needed) {
        dump.next().unpack(route);
      }
    } catch (SQLException e) {
      throw connections.failure("read a large transaction from the binary log", e);
    }
  }
}
