package io.icewake.postgres.wal;

import io.icewake.postgres.connection.ServerEncoding;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Reads values again that Debezium's decoder took for UTF-8, and that are in another encoding or in
 * none.
 *
 * @see <a href="https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html">
 *     TupleData</a>
 */
final class TupleTexts {
  /** After the kind of message and the table's OID. */
  private static final int FIRST_TUPLE = 5;

  private TupleTexts() {}

  /** Corrects a row that is not yet handed on. Its message begins at {@code start}. */
  static void correct(PgOutputRow change, ByteBuffer message, int start, ServerEncoding encoding)
      throws SQLException {
    if (isRight(change.before(), encoding) && isRight(change.after(), encoding)) {
      return;
    }
    ByteBuffer tuples = message.duplicate().position(start + FIRST_TUPLE);
    while (tuples.hasRemaining()) {
      @Nullable Object[] row = tuples.get() == 'N' ? change.after() : change.before();
      int count = tuples.getShort();
      for (int i = 0; i < count; i++) {
        if (tuples.get() == 't') {
          byte[] value = new byte[tuples.getInt()];
          tuples.get(value);
          if (row != null && row[i] instanceof String read && !encoding.agreesWith(read)) {
            row[i] = encoding.decode(value, 0, value.length);
          }
        }
      }
    }
  }

  private static boolean isRight(@Nullable Object @Nullable [] row, ServerEncoding encoding) {
    for (int i = 0; row != null && i < row.length; i++) {
      if (row[i] instanceof String read && !encoding.agreesWith(read)) {
        return false;
      }
    }
    return true;
  }
}
