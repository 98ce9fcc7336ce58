package io.icewake.mysql.binlog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.mysql.connection.WireFormat;
import java.nio.ByteBuffer;

/**
 * The session's settings in a query event. MySQL's {@code statement_events.h} lists their codes
 * under {@code Query_event}. Reading ends at a code that is not known, since none has a length.
 */
final class QueryStatus {
  /** MariaDB has {@code explicit_defaults_for_timestamp} among the flags, where MySQL has a 0. */
  private static final int EXPLICIT_DEFAULTS_FLAG = 1 << 24;

  private static final int TOO_MANY_DATABASES = 254;

  long mode;
  int clientCollation;
  int connectionCollation;
  String timeZone = "";
  boolean explicitDefaults;

  QueryStatus(ByteBuffer in, int end) {
    while (in.position() < end) {
      switch (in.get()) {
        case 0 -> explicitDefaults = (in.getInt() & EXPLICIT_DEFAULTS_FLAG) != 0;
        case 1 -> mode = in.getLong();
        case 3, 10 -> WireFormat.skip(in, 4);
        case 4 -> {
          clientCollation = (int) WireFormat.little(in, 2);
          connectionCollation = (int) WireFormat.little(in, 2);
          WireFormat.skip(in, 2);
        }
        case 5 -> timeZone = new String(WireFormat.take(in, in.get() & 0xFF), UTF_8);
        case 6 -> WireFormat.skip(in, in.get() & 0xFF);
        case 7, 8 -> WireFormat.skip(in, 2);
        case 9 -> WireFormat.skip(in, 8);
        case 12 -> skipDatabases(in);
        case 13 -> WireFormat.skip(in, 3);
        case 16 -> explicitDefaults = in.get() != 0;
        default -> in.position(end);
      }
    }
  }

  private static void skipDatabases(ByteBuffer in) {
    int count = in.get() & 0xFF;
    for (int left = count == TOO_MANY_DATABASES ? 0 : count; left > 0; ) {
      left -= in.get() == 0 ? 1 : 0;
    }
  }
}
