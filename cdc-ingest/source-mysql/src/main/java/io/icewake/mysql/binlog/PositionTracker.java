package io.icewake.mysql.binlog;

import static io.icewake.mysql.connection.MysqlErrorCode.GTID_OUT_OF_ORDER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.Gtid;
import io.icewake.mysql.position.Gtids;
import io.icewake.mysql.position.MysqlGtids;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the binlog position, event by event.
 *
 * <p>The binlog has an XA transaction's rows at its PREPARE, perhaps long before its COMMIT. A
 * position therefore names the one before the oldest such transaction too, and reading starts
 * there. What lies between the two is a replay, of which only the prepared transactions count.
 */
final class PositionTracker {
  private final String server;
  private final BinlogPosition start;
  private final long adoptAfter;
  private BinlogPosition last;
  private String file;
  private long created;
  private long offset;
  private boolean replaying;

  /**
   * Starts at a position.
   *
   * @param adoptAfter the number of the last file that may have transactions without GTIDs
   */
  PositionTracker(String server, BinlogPosition start, long adoptAfter) {
    this.server = server;
    this.start = start;
    this.adoptAfter = adoptAfter;
    last = start.withPrepared(null);
    file = start.file();
    replaying = start.prepared() != null;
  }

  /** The last position, with the one before the oldest prepared transaction if there is one. */
  BinlogPosition position(@Nullable BinlogPosition prepared) {
    BinlogPosition earliest = replaying ? start.prepared() : prepared;
    return earliest == null ? last : last.withPrepared(earliest);
  }

  /** A position from which the transaction that is being read would be read again. */
  BinlogPosition before() {
    return replaying ? requireNonNull(start.prepared()) : last;
  }

  /** The file and offset after the last event. */
  BinlogPosition fileOffset() {
    return here(null);
  }

  void advance(BinlogEvent event, boolean inTransaction) {
    if (event.type() == BinlogEvent.ROTATE) {
      ByteBuffer in = event.body();
      offset = in.getLong();
      file = new String(WireFormat.take(in, in.remaining()), UTF_8);
    } else if (!inTransaction) {
      offset = Math.max(offset, event.nextOffset());
    } else if (event.nextOffset() != 0) {
      // Only a transaction can take a file past the 32 bits that an event has for its offset.
      offset += (event.nextOffset() - offset) & 0xFFFF_FFFFL;
    }
    if (event.type() == BinlogEvent.FORMAT_DESCRIPTION) {
      created = event.seconds();
    }
  }

  /** Moves past an event between transactions, and says whether that gave a new position. */
  boolean advanceIdle(BinlogEvent event) {
    Gtids gtids = last.gtids();
    if (event.type() == BinlogEvent.PREVIOUS_GTIDS) {
      MysqlGtids previous = GtidEvent.previous(event.body());
      if (gtids != null && !gtids.covers(previous)) {
        throw BinlogContinuity.neverLogged();
      }
      if (gtids == null && BinlogPosition.number(file) > adoptAfter) {
        last = here(previous);
        return true;
      }
    }
    boolean moved =
        gtids == null
            ? event.type() != BinlogEvent.ROTATE && last.isBefore(here(null))
            : event.type() == BinlogEvent.FORMAT_DESCRIPTION
                && !(file.equals(last.file()) && server.equals(last.server()));
    if (moved) {
      // On another server, or in a replay, the file may go on with transactions that were read.
      boolean exact =
          gtids == null || (!replaying && server.equals(last.server()) && last.offset() > 0);
      last = new BinlogPosition(server, file, created, exact ? offset : 0, gtids, null);
    }
    return moved;
  }

  /** Moves past a transaction, and says whether it is new. */
  boolean advanceTransaction(@Nullable Gtid gtid) {
    Gtids gtids = last.gtids();
    if (gtids == null || gtid == null) {
      if (replaying && !start.isBefore(here(null))) {
        return false;
      }
      last = here(null);
    } else if (gtids.has(gtid)) {
      if (start.prepared() != null && requireNonNull(start.gtids()).has(gtid)) {
        return false;
      }
      throw BinlogContinuity.gap(
          GTID_OUT_OF_ORDER,
          last,
          "the next transaction has the lower number %d in its domain; turn gtid_strict_mode on"
              .formatted(gtid.number()),
          "");
    } else {
      last = here(gtids.plus(gtid));
    }
    replaying = false;
    return true;
  }

  private BinlogPosition here(@Nullable Gtids gtids) {
    return new BinlogPosition(server, file, created, offset, gtids, null);
  }
}
