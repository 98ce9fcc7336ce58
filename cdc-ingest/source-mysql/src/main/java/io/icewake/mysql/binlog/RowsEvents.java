package io.icewake.mysql.binlog;

import io.icewake.mysql.binlog.TableMapCache.MappedTable;
import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.types.BinlogRow;
import io.icewake.mysql.types.TableMap;
import java.nio.ByteBuffer;
import java.util.Optional;

/** Splits a rows event into its rows, each of which stays as the binlog has it. */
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

  private static final int[] FAMILIES = {
    FIRST_V1, FIRST_V2, FIRST_COMPRESSED_V1, FIRST_COMPRESSED_V2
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
      MappedTable table, BinlogEvent event, long micros, EventSink sink, LoggedCascades cascades) {
    int type = event.type();
    ByteBuffer in = event.body();
    TableMap map = table.map();
    if (type == BinlogEvent.PARTIAL_UPDATE) {
      return Optional.of("a session logged only a part of a JSON value");
    }
    if (map == null) {
      return Optional.of("the log has its rows in a form that is not known");
    }
    int family = family(type);
    boolean inserts = type == family;
    boolean updates = type == family + 1;
    int flags = in.position(6).getShort();
    boolean mayCascade = !inserts && (flags & (NO_FOREIGN_KEY_CHECKS | USE_SQL_FOREIGN_KEY)) == 0;
    if (family == FIRST_V2 || family == FIRST_COMPRESSED_V2) {
      WireFormat.skip(in, WireFormat.little(in, 2) - 2);
    }
    int width = (int) WireFormat.lengthEncoded(in);
    if (width != map.columns().size() || !hasAll(in, width) || (updates && !hasAll(in, width))) {
      return Optional.of("a session logged only some columns of its rows");
    }
    ByteBuffer rows =
        family >= FIRST_COMPRESSED_V1 ? WireFormat.wrap(WireFormat.inflate(in, false)) : in;
    boolean deletes = !inserts && !updates && (flags & USE_SQL_FOREIGN_KEY) != 0;
    boolean cascaded = deletes && (flags & NO_FOREIGN_KEY_CHECKS) != 0;
    String id = table.id();
    int base = rows.arrayOffset();
    byte[] bytes = rows.array();
    for (boolean first = true; rows.hasRemaining(); first = false) {
      int start = base + rows.position();
      int split = inserts ? start : map.end(bytes, start);
      int end = inserts || updates ? map.end(bytes, split) : split;
      WireFormat.skip(rows, end - start);
      if (cascaded) {
        cascades.add(id, ByteBuffer.wrap(bytes, start, end - start));
      } else if (deletes
          && first
          && cascades.isRepeated(id, ByteBuffer.wrap(bytes, start, end - start))) {
        continue;
      }
      BinlogRow row = new BinlogRow(id, micros, map, bytes, start, split, end, mayCascade);
      sink.add(row, row.sizeBytes());
    }
    cascades.endEvent(id, deletes, cascaded, (flags & END_OF_STATEMENT) != 0);
    return Optional.empty();
  }

  /** Types come in threes: insert, update, delete. Gives the first of these three, or 0. */
  private static int family(int type) {
    for (int first : FAMILIES) {
      if (type >= first && type <= first + 2) {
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
