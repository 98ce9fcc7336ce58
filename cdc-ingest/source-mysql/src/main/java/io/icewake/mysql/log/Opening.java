package io.icewake.mysql.log;

import com.github.shyiko.mysql.binlog.event.GtidTaggedEventData;
import com.github.shyiko.mysql.binlog.event.MySqlGtid;
import com.github.shyiko.mysql.binlog.event.deserialization.GtidTaggedEventDataDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.PreviousGtidSetDeserializer;
import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import io.icewake.mysql.connect.Bytes;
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
record Opening(@Nullable Gtid gtid, long micros, boolean isBegun, boolean isVoid) {
  private static final int MYSQL_TIME_AT = 42;
  private static final int STANDALONE = 1;
  private static final int HAS_COMMIT_ID = 2;
  private static final int HAS_XID = 64 | 128;
  private static final int STARTS_OR_UNDOES_ALTER = 2 | 8;

  static Opening of(Event event) {
    ByteBuffer in = event.body();
    return switch (event.type()) {
      case Event.MARIADB_GTID -> mariadb(in, event.server());
      case Event.TAGGED_GTID -> tagged(in);
      default -> mysql(in, event.type() == Event.GTID);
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

  private static Opening mysql(ByteBuffer in, boolean named) {
    in.get();
    UUID origin = new UUID(Bytes.big(in, 8), Bytes.big(in, 8));
    Gtid gtid = named ? new Gtid(origin.toString(), 0, in.getLong()) : null;
    boolean timed = in.limit() >= MYSQL_TIME_AT + 7;
    long micros = timed ? Bytes.little(in.position(MYSQL_TIME_AT), 7) & ~(1L << 55) : 0;
    return new Opening(gtid, micros, false, false);
  }

  private static Opening tagged(ByteBuffer in) {
    try {
      GtidTaggedEventData data = new GtidTaggedEventDataDeserializer().deserialize(stream(in));
      MySqlGtid id = data.getMySqlGtid();
      Gtid gtid = new Gtid(id.getServerId() + ":" + id.getTag(), 0, id.getTransactionId());
      return new Opening(gtid, data.getImmediateCommitTimestamp(), false, false);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Opening mariadb(ByteBuffer in, long serverId) {
    long number = in.getLong();
    Gtid gtid = new Gtid(Integer.toUnsignedString(in.getInt()), serverId, number);
    int flags = in.get();
    Bytes.skip(in, (flags & HAS_COMMIT_ID) != 0 ? 8 : 0);
    boolean isVoid =
        (flags & HAS_XID) == 0 && in.hasRemaining() && (in.get() & STARTS_OR_UNDOES_ALTER) != 0;
    return new Opening(gtid, 0, (flags & STANDALONE) == 0, isVoid);
  }

  private static ByteArrayInputStream stream(ByteBuffer in) {
    return new ByteArrayInputStream(Bytes.take(in, in.remaining()));
  }
}
