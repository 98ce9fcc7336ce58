package io.icewake.mysql.types;

import io.icewake.mysql.connection.WireFormat;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How the log stores a table's rows. It has no names, signs, character sets or labels; those come
 * from the table's definition.
 */
public final class TableMap {
  private static final MysqlType ROW_END =
      new MysqlType(TypeKind.TIMESTAMP, 0, 6, false, "", List.of());
  private static final long LAST_MICROSECOND = 999_999;

  private final BinlogColumn[] cells;
  private final String text;

  private TableMap(BinlogColumn[] cells, String text) {
    this.cells = cells;
    this.text = text;
  }

  /** Reads the columns of a table map. It is empty if one has a type that is not known. */
  public static Optional<TableMap> read(ByteBuffer in) {
    int start = in.arrayOffset() + in.position();
    byte[] codes = WireFormat.take(in, (int) WireFormat.lengthEncoded(in));
    WireFormat.lengthEncoded(in);
    BinlogColumn[] cells = new BinlogColumn[codes.length];
    for (int i = 0; i < cells.length; i++) {
      BinlogColumn cell = BinlogColumn.read(codes[i] & 0xFF, in);
      if (cell == null) {
        return Optional.empty();
      }
      cells[i] = cell;
    }
    int end = in.arrayOffset() + in.position();
    return Optional.of(new TableMap(cells, HexFormat.of().formatHex(in.array(), start, end)));
  }

  /** Reads {@link #text}. */
  public static TableMap parse(String text) {
    return read(WireFormat.wrap(HexFormat.of().parseHex(text))).orElseThrow();
  }

  public String text() {
    return text;
  }

  public int width() {
    return cells.length;
  }

  /** Whether rows start with columns of these types. A server may add hidden ones after them. */
  public boolean matches(List<MysqlType> types) {
    return types.size() <= cells.length
        && IntStream.range(0, types.size()).allMatch(i -> cells[i].matches(types.get(i)));
  }

  /** Whether rows have a column of this type at a place. */
  public boolean matches(int place, MysqlType type) {
    return place >= 0 && place < cells.length && cells[place].matches(type);
  }

  /** Cuts the next row out of a buffer, without copying it. */
  public ByteBuffer cut(ByteBuffer rows) {
    int start = rows.position();
    WireFormat.skip(rows, (cells.length + 7) / 8);
    for (int i = 0; i < cells.length; i++) {
      if (!isNull(rows, start, i)) {
        WireFormat.skip(rows, cells[i].length(rows));
      }
    }
    return rows.slice(start, rows.position() - start);
  }

  /** Reads the columns at some rising places of a row whose types this layout {@link #matches}. */
  public @Nullable Object[] values(ByteBuffer image, int[] places, MysqlConverter[] columns) {
    ByteBuffer in = start(image);
    @Nullable Object[] row = new Object[columns.length];
    for (int i = 0, place = 0; i < row.length; i++, place++) {
      for (; place < places[i]; place++) {
        skip(in, place);
      }
      if (!isNull(in, 0, place)) {
        row[i] = BinlogValues.read(in, cells[place], columns[i]);
      }
    }
    return row;
  }

  /** Whether the column at a place can be the end of a system-versioned row's period. */
  public boolean holdsRowEnd(int place) {
    return place < cells.length && cells[place].matches(ROW_END);
  }

  /** Whether a row's end is the greatest TIMESTAMP: that of 2038, or of 2106 since MariaDB 11.5. */
  public boolean isCurrent(ByteBuffer image, int rowEndPlace) {
    ByteBuffer in = start(image);
    for (int place = 0; place < rowEndPlace; place++) {
      skip(in, place);
    }
    return (WireFormat.big(in, 4) & Integer.MAX_VALUE) == Integer.MAX_VALUE
        && WireFormat.big(in, 3) == LAST_MICROSECOND;
  }

  private ByteBuffer start(ByteBuffer image) {
    return image.slice().order(ByteOrder.LITTLE_ENDIAN).position((cells.length + 7) / 8);
  }

  private void skip(ByteBuffer in, int place) {
    if (!isNull(in, 0, place)) {
      WireFormat.skip(in, cells[place].length(in));
    }
  }

  private static boolean isNull(ByteBuffer row, int start, int column) {
    return (row.get(start + column / 8) & (1 << (column % 8))) != 0;
  }
}
