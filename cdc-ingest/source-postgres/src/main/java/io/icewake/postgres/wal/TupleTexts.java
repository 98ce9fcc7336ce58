package io.icewake.postgres.wal;

import io.icewake.postgres.connection.ServerEncoding;
import java.nio.ByteBuffer;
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

  /**
   * Corrects the rows of an Insert, Update or Delete message.
   *
   * @param start where the message begins in its buffer
   */
  static void correct(
      ByteBuffer message,
      int start,
      ServerEncoding text,
      @Nullable Object @Nullable [] before,
      @Nullable Object @Nullable [] after) {
    if (isRight(before, text) && isRight(after, text)) {
      return;
    }
    ByteBuffer tuples = message.duplicate().position(start + FIRST_TUPLE);
    while (tuples.hasRemaining()) {
      @Nullable Object[] row = tuples.get() == 'N' ? after : before;
      int count = tuples.getShort();
      for (int i = 0; i < count; i++) {
        if (tuples.get() == 't') {
          byte[] value = new byte[tuples.getInt()];
          tuples.get(value);
          if (row != null && row[i] instanceof String read && !text.agreesWith(read)) {
            row[i] = text.decode(value, 0, value.length);
          }
        }
      }
    }
  }

  private static boolean isRight(@Nullable Object @Nullable [] row, ServerEncoding text) {
    for (int i = 0; row != null && i < row.length; i++) {
      if (row[i] instanceof String read && !text.agreesWith(read)) {
        return false;
      }
    }
    return true;
  }
}
