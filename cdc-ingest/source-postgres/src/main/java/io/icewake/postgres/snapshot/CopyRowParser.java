package io.icewake.postgres.snapshot;

import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.types.TextConverter;
import io.icewake.text.Utf8Bytes;
import io.icewake.writer.RowBuilder;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.sql.Connection;
import java.sql.SQLException;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Parses rows of COPY's text format, in the database's encoding. Any thread may use it. */
public record CopyRowParser(TextConverter[] converters, ServerEncoding encoding) {
  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101_0101_0101_0101L;

  /** Starts a COPY of a query's rows, in the form that {@link #parse} takes. */
  public CopyOut copyOut(Connection connection, String query) throws SQLException {
    String copy =
        "COPY (%s) TO STDOUT (ENCODING %s)".formatted(query, PgSql.literal(encoding.name()));
    return connection.unwrap(PGConnection.class).getCopyAPI().copyOut(copy);
  }

  /** Takes one line with its newline, and overwrites it to remove escapes. */
  public void parse(byte[] line, RowBuilder row) throws SQLException {
    int last = line.length - 1;
    boolean ascii = Utf8Bytes.isAscii(line, 0, last);
    int at = 0;
    for (int column = 0; column < converters.length; column++, at++) {
      int from = at;
      at = nextTabOrBackslash(line, at, last);
      int to = at;
      if (line[at] == '\\') {
        if (line[at + 1] == 'N') {
          at += 2;
          row.add(null);
          continue;
        }
        for (; at < last && line[at] != '\t'; at++) {
          line[to++] = line[at] == '\\' ? unescape(line[++at]) : line[at];
        }
      }
      if (ascii || encoding.isUtf8(line, from, to)) {
        converters[column].addTo(row, line, from, to);
      } else {
        Object decoded = encoding.decode(line, from, to);
        row.add(decoded instanceof String value ? converters[column].convert(value) : decoded);
      }
    }
    if (at != line.length) {
      throw new IllegalStateException(
          "A copied row has more than " + converters.length + " values");
    }
    row.endRow();
  }

  /** Tests eight bytes at a time, as most of a row's bytes are neither. */
  private static int nextTabOrBackslash(byte[] line, int from, int last) {
    int at = from;
    for (; at + Long.BYTES <= last; at += Long.BYTES) {
      long word = (long) WORDS.get(line, at);
      long found = zeroBytes(word ^ (ONES * '\t')) | zeroBytes(word ^ (ONES * '\\'));
      if (found != 0) {
        return at + Long.numberOfTrailingZeros(found) / Byte.SIZE;
      }
    }
    while (at < last && line[at] != '\t' && line[at] != '\\') {
      at++;
    }
    return at;
  }

  /** The lowest set bit, if any, is in the first byte that is zero. */
  private static long zeroBytes(long word) {
    return (word - ONES) & ~word & (ONES << 7);
  }

  private static byte unescape(byte escaped) {
    return switch (escaped) {
      case 'b' -> '\b';
      case 'f' -> '\f';
      case 'n' -> '\n';
      case 'r' -> '\r';
      case 't' -> '\t';
      case 'v' -> 0x0b;
      default -> escaped;
    };
  }
}
