package io.icewake.postgres.wal;

import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.writer.Unchanged;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Corrects the values that Debezium took for UTF-8, and that are in another encoding or in none.
 *
 * @see <a href="https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html">
 *     TupleData</a>
 */
public final class MisreadText {
  /** After the kind of message and the table's OID. */
  private static final int FIRST_TUPLE = 5;

  private MisreadText() {}

  /** Reads such values again from the change's message, which begins at an offset. */
  public static void correct(
      PgOutputRow change, ByteBuffer message, int offset, ServerEncoding encoding)
      throws SQLException {
    if (!isMisread(change.before(), encoding) && !isMisread(change.after(), encoding)) {
      return;
    }
    ByteBuffer tuples = message.duplicate().position(offset + FIRST_TUPLE);
    while (tuples.hasRemaining()) {
      @Nullable Object[] row = tuples.get() == 'N' ? change.after() : change.before();
      int count = tuples.getShort();
      for (int i = 0; i < count; i++) {
        byte kind = tuples.get();
        if (kind == 't') {
          byte[] value = new byte[tuples.getInt()];
          tuples.get(value);
          if (row != null && row[i] instanceof String read && !encoding.agreesWith(read)) {
            row[i] = encoding.decode(value, 0, value.length);
          }
        } else if (kind == 'u' && row != null) {
          // The connector fills this in from the old row.
          row[i] = Unchanged.VALUE;
        }
      }
    }
  }

  private static boolean isMisread(@Nullable Object @Nullable [] row, ServerEncoding encoding) {
    for (int i = 0; row != null && i < row.length; i++) {
      if (row[i] instanceof String read && !encoding.agreesWith(read)) {
        return true;
      }
    }
    return false;
  }
}
