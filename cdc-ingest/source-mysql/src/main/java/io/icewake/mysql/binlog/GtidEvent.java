package io.icewake.mysql.binlog;

import com.github.shyiko.mysql.binlog.event.GtidTaggedEventData;
import com.github.shyiko.mysql.binlog.event.MySqlGtid;
import com.github.shyiko.mysql.binlog.event.deserialization.GtidTaggedEventDataDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.PreviousGtidSetDeserializer;
import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.position.Gtid;
import io.icewake.mysql.position.MysqlGtids;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What the event that opens a transaction says.
 *
 * @param micros when it committed; 0 if the server does not say
 * @param isBegun whether it lasts until a commit, although no BEGIN follows
 * @param isVoid whether it only announces or withdraws an ALTER TABLE
 */
record GtidEvent(@Nullable Gtid gtid, long micros, boolean isBegun, boolean isVoid) {
  private static final int MYSQL_TIME_AT = 42;
  private static final int STANDALONE = 1;
  private static final int HAS_COMMIT_ID = 2;
  private static final int HAS_XID = 64 | 128;
  private static final int STARTS_OR_UNDOES_ALTER = 2 | 8;

  static GtidEvent of(BinlogEvent event) {
    ByteBuffer in = event.body();
    return switch (event.type()) {
      case BinlogEvent.MARIADB_GTID -> mariadb(in, event.server());
      case BinlogEvent.TAGGED_GTID -> tagged(in);
      default -> mysql(in, event.type() == BinlogEvent.GTID);
    };
  }

  /** Reads the set that MySQL puts at the start of each file. */
  static MysqlGtids previous(ByteBuffer in) {
    try {
      return MysqlGtids.parse(
          new PreviousGtidSetDeserializer().deserialize(stream(in)).getGtidSet());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static GtidEvent mysql(ByteBuffer in, boolean named) {
    in.get();
    UUID origin = new UUID(WireFormat.big(in, 8), WireFormat.big(in, 8));
    Gtid gtid = named ? new Gtid(origin.toString(), 0, in.getLong()) : null;
    boolean timed = in.limit() >= MYSQL_TIME_AT + 7;
    long micros = timed ? WireFormat.little(in.position(MYSQL_TIME_AT), 7) & ~(1L << 55) : 0;
    return new GtidEvent(gtid, micros, false, false);
  }

  private static GtidEvent tagged(ByteBuffer in) {
    try {
      GtidTaggedEventData data = new GtidTaggedEventDataDeserializer().deserialize(stream(in));
      MySqlGtid id = data.getMySqlGtid();
      Gtid gtid = new Gtid(id.getServerId() + ":" + id.getTag(), 0, id.getTransactionId());
      return new GtidEvent(gtid, data.getImmediateCommitTimestamp(), false, false);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static GtidEvent mariadb(ByteBuffer in, long serverId) {
    long number = in.getLong();
    Gtid gtid = new Gtid(Integer.toUnsignedString(in.getInt()), serverId, number);
    int flags = in.get();
    WireFormat.skip(in, (flags & HAS_COMMIT_ID) != 0 ? 8 : 0);
    boolean isVoid =
        (flags & HAS_XID) == 0 && in.hasRemaining() && (in.get() & STARTS_OR_UNDOES_ALTER) != 0;
    return new GtidEvent(gtid, 0, (flags & STANDALONE) == 0, isVoid);
  }

  private static ByteArrayInputStream stream(ByteBuffer in) {
    return new ByteArrayInputStream(WireFormat.take(in, in.remaining()));
  }
}
