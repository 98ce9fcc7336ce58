package io.icewake.mysql.binlog;

import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.types.TableMap;
import io.icewake.source.LogEvent;
import io.icewake.source.LogEvent.Operation;
import java.nio.ByteBuffer;
import java.util.Optional;

/** Cuts an event into its rows, each of which stays as the log has it. */
final class RowsEvents {
  private static final int FIRST_V1 = 23;
  private static final int FIRST_V2 = 30;
  private static final int FIRST_COMPRESSED_V1 = 166;
  private static final int FIRST_COMPRESSED_V2 = 169;

  private static final int END_OF_STATEMENT = 1;

  /** The session had {@code foreign_key_checks} off, or the rows are those of a logged cascade. */
  private static final int NO_FOREIGN_KEY_CHECKS = 1 << 1;

  /** The server acted on foreign keys above the engine, and logged what they changed. */
  private static final int USE_SQL_FOREIGN_KEY = 1 << 4;

  private static final int ROW_OVERHEAD = 200;
  private static final Operation[] OPERATIONS = {
    Operation.INSERT, Operation.UPDATE, Operation.DELETE
  };

  private RowsEvents() {}

  /** Whether an event of this type holds rows. */
  static boolean holdsRows(int type) {
    return type == BinlogEvent.PARTIAL_UPDATE || family(type) != 0;
  }

  static boolean inserts(int type) {
    return type == family(type);
  }

  /** Hands over the rows, or else gives the reason why they cannot be used. */
  static Optional<String> read(
      TableMapCache.MappedTable table,
      int type,
      ByteBuffer in,
      long micros,
      EventSink sink,
      LoggedCascades cascades) {
    TableMap layout = table.layout();
    if (type == BinlogEvent.PARTIAL_UPDATE) {
      return Optional.of("a session logged only a part of a JSON value");
    }
    if (layout == null) {
      return Optional.of("the log has its rows in a form that is not known");
    }
    int family = family(type);
    Operation operation = OPERATIONS[type - family];
    int flags = in.position(6).getShort();
    boolean mayCascade =
        operation != Operation.INSERT
            && (flags & (NO_FOREIGN_KEY_CHECKS | USE_SQL_FOREIGN_KEY)) == 0;
    if (family == FIRST_V2 || family == FIRST_COMPRESSED_V2) {
      WireFormat.skip(in, WireFormat.little(in, 2) - 2);
    }
    int width = (int) WireFormat.lengthEncoded(in);
    if (width != layout.width()
        || !hasAll(in, width)
        || (operation == Operation.UPDATE && !hasAll(in, width))) {
      return Optional.of("a session logged only some columns of its rows");
    }
    ByteBuffer rows =
        family >= FIRST_COMPRESSED_V1 ? WireFormat.wrap(WireFormat.inflate(in, false)) : in;
    boolean deletes = operation == Operation.DELETE && (flags & USE_SQL_FOREIGN_KEY) != 0;
    boolean cascaded = deletes && (flags & NO_FOREIGN_KEY_CHECKS) != 0;
    for (boolean first = true; rows.hasRemaining(); first = false) {
      int start = rows.position();
      ByteBuffer old = operation == Operation.INSERT ? null : layout.cut(rows);
      if (old != null && cascaded) {
        cascades.add(table.id(), old);
      } else if (old != null && deletes && first && cascades.isRepeated(table.id(), old)) {
        continue;
      }
      Object[] before = old == null ? null : new Object[] {old};
      Object[] after = operation == Operation.DELETE ? null : new Object[] {layout.cut(rows)};
      sink.add(
          new LogEvent.Row(table.id(), micros, operation, layout.text(), before, after, mayCascade),
          ROW_OVERHEAD + (long) rows.position() - start);
    }
    cascades.endEvent(table.id(), deletes, cascaded, (flags & END_OF_STATEMENT) != 0);
    return Optional.empty();
  }

  /** The number of the insert among the three types that this one belongs to, or 0. */
  private static int family(int type) {
    for (int first : new int[] {FIRST_V1, FIRST_V2, FIRST_COMPRESSED_V1, FIRST_COMPRESSED_V2}) {
      if (type >= first && type < first + OPERATIONS.length) {
        return first;
      }
    }
    return 0;
  }

  private static boolean hasAll(ByteBuffer bitmap, int columns) {
    for (int left = columns; left > 0; left -= 8) {
      int wanted = (1 << Math.min(left, 8)) - 1;
      if ((bitmap.get() & wanted) != wanted) {
        return false;
      }
    }
    return true;
  }
}
