package io.icewake.mysql.binlog;

import io.icewake.mysql.binlog.TableMapCache.MappedTable;
import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.BinlogRow;
import io.icewake.mysql.types.ChangedRow;
import io.icewake.mysql.types.TableMap;
import io.icewake.source.LogEvent;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Hands a committed transaction's changes to the sink. It splits each rows event into its rows,
 * which stay as the binlog has them.
 *
 * @param published the effects that are not to be handed over again
 * @param position the end of the transaction
 * @param transaction the file and offset after its GTID event
 */
record TransactionPublisher(
    Set<TableEffect> published,
    BinlogPosition position,
    long micros,
    EventSink sink,
    LoggedCascades cascades,
    BinlogPosition transaction,
    RowValueSource values) {
  private static final int EFFECT_BYTES = 200;

  private static final int END_OF_STATEMENT = 1;

  /** The session had {@code foreign_key_checks} off, or the rows are those of a logged cascade. */
  private static final int NO_FOREIGN_KEY_CHECKS = 1 << 1;

  /** The server acted on foreign keys above the engine, and logged what they changed. */
  private static final int USE_SQL_FOREIGN_KEY = 1 << 4;

  /** What takes the transaction's rows event of a certain number. */
  RowsEventRouter.Target target(int number) {
    return new RowsEventRouter.Target() {
      @Override
      public void add(List<TableEffect> effects) {
        effects.stream().filter(published::add).forEach(TransactionPublisher.this::publish);
      }

      @Override
      public void add(MappedTable table, BinlogEvent rows) {
        read(table, rows, number).ifPresent(reason -> rewrite(table.id(), reason));
      }
    };
  }

  void publish(TableEffect effect) {
    if (effect instanceof TableEffect.Truncated) {
      sink.add(new LogEvent.Truncate(effect.tableId(), micros), EFFECT_BYTES);
    } else {
      long bytes = EFFECT_BYTES + (long) effect.toString().length();
      sink.add(new BinlogSchemaChange(effect, position.withPrepared(null), micros), bytes);
    }
  }

  /** Hands over the rows, or else gives the reason why they cannot be used. */
  private Optional<String> read(MappedTable table, BinlogEvent event, int number) {
    int type = event.type();
    ByteBuffer in = event.body();
    TableMap map = table.map();
    if (type == BinlogEvent.PARTIAL_UPDATE) {
      return Optional.of("a session logged only a part of a JSON value");
    }
    if (map == null) {
      return Optional.of("the log has its rows in a form that is not known");
    }
    int family = event.rowsFamily();
    boolean inserts = type == family;
    boolean updates = type == family + 1;
    int flags = in.position(6).getShort();
    boolean mayCascade = !inserts && (flags & (NO_FOREIGN_KEY_CHECKS | USE_SQL_FOREIGN_KEY)) == 0;
    if (family == BinlogEvent.ROWS_V2 || family == BinlogEvent.COMPRESSED_ROWS_V2) {
      WireFormat.skip(in, WireFormat.little(in, 2) - 2);
    }
    int width = (int) WireFormat.lengthEncoded(in);
    if (width != map.columns().size() || !hasAll(in, width) || (updates && !hasAll(in, width))) {
      return Optional.of("a session logged only some columns of its rows");
    }
    ByteBuffer rows =
        family >= BinlogEvent.COMPRESSED_ROWS_V1
            ? WireFormat.wrap(WireFormat.inflate(in, false))
            : in;
    boolean deletes = !inserts && !updates && (flags & USE_SQL_FOREIGN_KEY) != 0;
    boolean cascaded = deletes && (flags & NO_FOREIGN_KEY_CHECKS) != 0;
    String id = table.id();
    int base = rows.arrayOffset();
    byte[] bytes = rows.array();
    RowsEventLocation.Stamp stamp =
        new RowsEventLocation.Stamp(event.seconds(), event.server(), TableMapCache.number(in));
    RowValueSource.EventRows valued =
        values.rowsOf(id, new RowsEventLocation(transaction, number, stamp));
    for (boolean first = true; rows.hasRemaining(); first = false) {
      int start = base + rows.position();
      int split = inserts ? start : map.end(bytes, start);
      int end = inserts || updates ? map.end(bytes, split) : split;
      WireFormat.skip(rows, end - start);
      BinlogRow found = new BinlogRow(id, micros, map, bytes, start, split, end, mayCascade);
      ChangedRow row = valued.next(found, !rows.hasRemaining());
      if (cascaded) {
        cascades.add(id, ByteBuffer.wrap(bytes, start, end - start));
      } else if (deletes
          && first
          && cascades.isRepeated(id, ByteBuffer.wrap(bytes, start, end - start))) {
        continue;
      }
      sink.add(row, row.sizeBytes());
    }
    cascades.endEvent(id, deletes, cascaded, (flags & END_OF_STATEMENT) != 0);
    return Optional.empty();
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
