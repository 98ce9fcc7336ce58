package io.icewake.mysql.binlog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.types.MysqlCharsets;
import java.nio.ByteBuffer;

/** Reads the events that hold a statement. */
final class QueryEvents {
  private static final int USES_TEMPORARY_TABLE = 4;
  private static final int LOAD_HEADER = 13;

  private QueryEvents() {}

  static SqlStatement read(BinlogEvent event, MysqlCharsets charsets) {
    ByteBuffer in = event.body().position(8);
    int databaseLength = in.get() & 0xFF;
    boolean failed = in.getShort() != 0;
    int statusLength = (int) WireFormat.little(in, 2);
    WireFormat.skip(in, event.type() == BinlogEvent.LOAD_QUERY ? LOAD_HEADER : 0);
    int statusEnd = in.position() + statusLength;
    long mode = 0;
    int collation = 0;
    String timeZone = "";
    // Both servers write these first, and the lengths of the later ones differ between releases.
    while (in.position() < statusEnd) {
      switch (in.get()) {
        case 0, 3 -> WireFormat.skip(in, 4);
        case 1 -> mode = in.getLong();
        case 4 -> {
          collation = (int) WireFormat.little(in, 2);
          WireFormat.skip(in, 4);
        }
        case 5 -> timeZone = new String(WireFormat.take(in, in.get() & 0xFF), UTF_8);
        case 6 -> WireFormat.skip(in, in.get() & 0xFF);
        default -> in.position(statusEnd);
      }
    }
    String database = new String(WireFormat.take(in.position(statusEnd), databaseLength), UTF_8);
    in.get();
    byte[] sql =
        event.type() == BinlogEvent.COMPRESSED_QUERY
            ? WireFormat.inflate(in, false)
            : WireFormat.take(in, in.remaining());
    return new SqlStatement(
        charsets.statement(sql, collation),
        database,
        mode,
        timeZone,
        failed || (event.flags() & USES_TEMPORARY_TABLE) != 0);
  }
}
