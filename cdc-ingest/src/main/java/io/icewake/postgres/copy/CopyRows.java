package io.icewake.postgres.copy;

import io.icewake.postgres.types.Converter;
import org.jspecify.annotations.Nullable;
/** Parses rows of COPY's text format. Any thread may use it. */
final class CopyRows {
  private final Converter[] converters;

  CopyRows(Converter[] converters) {
    this.converters = converters;
  }

  /** Takes one line with its newline, and overwrites it to remove escapes. */
  @Nullable Object[] parse(byte[] line) {
    @Nullable Object[] row = new Object[converters.length];
    int last = line.length - 1;
    int at = 0;
    for (int column = 0; column < row.length; column++, at++) {
      int from = at;
      while (at < last && line[at] != '\t' && line[at] != '\\') {
        at++;
      }
      int to = at;
      if (line[at] == '\\') {
        if (line[at + 1] == 'N') {
          at += 2;
          continue;
        }
        for (; at < last && line[at] != '\t'; at++) {
          line[to++] = line[at] == '\\' ? unescape(line[++at]) : line[at];
        }
      }
      row[column] = converters[column].convert(line, from, to);
    }
    if (at != line.length) {
      throw new IllegalStateException("A copied row has more than " + row.length + " values");
    }
    return row;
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
