package io.icewake.mysql.binlog;

import io.icewake.failure.OutageException;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.position.BinlogPosition;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.function.Supplier;

/** Reads the rows of a transaction that was too large to hold, on a connection of their own. */
final class TransactionRereader {
  private final MysqlConnections connections;
  private final Supplier<RowsEventRouter> routers;

  /** Takes what makes a router that has seen no table map. */
  TransactionRereader(MysqlConnections connections, Supplier<RowsEventRouter> routers) {
    this.connections = connections;
    this.routers = routers;
  }

  /**
   * Routes a transaction's rows events.
   *
   * @param start the file and offset after its GTID event
   * @param count how many it has
   * @param undone the numbers of those that were rolled back
   */
  void read(BinlogPosition start, int count, BitSet undone, RowsEventRouter.Target target) {
    Reading reading = new Reading(start, undone, target);
    int needed = undone.previousClearBit(count - 1) + 1;
    try (BinlogDump dump = new BinlogDump(connections, start)) {
      while (reading.number < needed) {
        reading.accept(dump.next());
      }
    } catch (SQLException e) {
      throw connections.failure("read a large transaction from the binary log", e);
    }
  }

  private final class Reading {
    private final RowsEventRouter router = routers.get();
    private final BinlogPosition start;
    private final BitSet undone;
    private final RowsEventRouter.Target target;
    private int number;

    Reading(BinlogPosition start, BitSet undone, RowsEventRouter.Target target) {
      this.start = start;
      this.undone = undone;
      this.target = target;
    }

    void accept(BinlogEvent event) {
      switch (event.type()) {
        case BinlogEvent.FORMAT_DESCRIPTION -> {
          if (event.seconds() != start.created()) {
            throw lost();
          }
        }
        case BinlogEvent.GTID,
            BinlogEvent.ANONYMOUS_GTID,
            BinlogEvent.TAGGED_GTID,
            BinlogEvent.MARIADB_GTID ->
            throw lost();
        case BinlogEvent.TABLE_MAP -> router.tables().add(event.body());
        case BinlogEvent.TRANSACTION_PAYLOAD -> CompressedEvents.read(event.body(), this::accept);
        default -> {
          if (RowsEvents.holdsRows(event.type())) {
            if (undone.get(number++)) {
              router.tables().endMaps();
            } else {
              router.route(event, target);
            }
          }
        }
      }
    }

    private OutageException lost() {
      return new OutageException("The binary log no longer has the transaction at " + start + ".");
    }
  }
}
