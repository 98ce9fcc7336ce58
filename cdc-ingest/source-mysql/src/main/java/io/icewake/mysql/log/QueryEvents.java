package io.icewake.mysql.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.mysql.connect.Bytes;
import io.icewake.mysql.ddl.Statements;
import io.icewake.mysql.types.Charsets;
import java.nio.ByteBuffer;

/** Reads the events that hold a statement. */
final class QueryEvents {
  private static final int USES_TEMPORARY_TABLE = 4;
  private static final int LOAD_HEADER = 13;

  private QueryEvents() {}

  static Statements.Logged read(Event event, Charsets charsets) {
    ByteBuffer in = event.body().position(8);
    int databaseLength = in.get() & 0xFF;
    boolean failed = in.getShort() != 0;
    int statusLength = (int) Bytes.little(in, 2);
    Bytes.skip(in, event.type() == Event.LOAD_QUERY ? LOAD_HEADER : 0);
    int statusEnd = in.position() + statusLength;
    long mode = 0;
    int collation = 0;
    String timeZone = "";
    // Both servers write these first, and the lengths of the later ones differ between releases.
    while (in.position() < statusEnd) {
      switch (in.get()) {
        case 0, 3 -> Bytes.skip(in, 4);
        case 1 -> mode = in.getLong();
        case 4 -> {
          collation = (int) Bytes.little(in, 2);
          Bytes.skip(in, 4);
        }
        case 5 -> timeZone = new String(Bytes.take(in, in.get() & 0xFF), UTF_8);
        case 6 -> Bytes.skip(in, in.get() & 0xFF);
        default -> in.position(statusEnd);
      }
    }
    String database = new String(Bytes.take(in.position(statusEnd), databaseLength), UTF_8);
    in.get();
    byte[] sql =
        event.type() == Event.COMPRESSED_QUERY
            ? Bytes.inflate(in, false)
            : Bytes.take(in, in.remaining());
    return new Statements.Logged(
        charsets.statement(sql, collation),
        database,
        mode,
        timeZone,
        failed || (event.flags() & USES_TEMPORARY_TABLE) != 0);
  }
}
