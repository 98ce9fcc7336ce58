package io.icewake.mysql.types;

import io.icewake.mysql.connection.WireFormat;
import io.icewake.source.RowSchema;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * How the binlog stores a table's rows. It has no names, signs, character sets or labels; those
 * come from the table's definition. A row image is a bitmap of its nulls, then the other values.
 */
public record TableMap(List<BinlogColumn> columns) implements RowSchema {
  private static final MysqlType ROW_END = MysqlType.of(TypeKind.TIMESTAMP, 0, 6);

  /** Reads the columns of a TABLE_MAP event. It is empty if one has a type that is not known. */
  public static Optional<TableMap> parse(ByteBuffer in) {
    byte[] codes = WireFormat.take(in, (int) WireFormat.lengthEncoded(in));
    WireFormat.lengthEncoded(in);
    List<BinlogColumn> columns = new ArrayList<>();
    for (byte code : codes) {
      BinlogColumn column = BinlogColumn.read(code & 0xFF, in);
      if (column == null) {
        return Optional.empty();
      }
      columns.add(column);
    }
    return Optional.of(new TableMap(List.copyOf(columns)));
  }

  @Override
  public ChangedRow read(String tableId, long timeMicros, DataInputStream in) throws IOException {
    int length = in.readInt();
    if (length == DeserializedRow.MARK) {
      return DeserializedRow.read(tableId, timeMicros, this, in);
    }
    byte[] bytes = new byte[length];
    in.readFully(bytes);
    int split = in.readInt();
    return new BinlogRow(
        tableId, timeMicros, this, bytes, 0, split, bytes.length, in.readBoolean());
  }

  /** Whether rows start with columns of these types. A server may add hidden ones after them. */
  public boolean matches(List<MysqlType> types) {
    return IntStream.range(0, types.size()).allMatch(i -> matches(i, types.get(i)));
  }

  public boolean matches(int ordinal, MysqlType type) {
    return ordinal >= 0 && ordinal < columns.size() && columns.get(ordinal).matches(type);
  }

  /** Whether a column can be the end of a system-versioned row's period. */
  public boolean holdsRowEnd(int ordinal) {
    return matches(ordinal, ROW_END);
  }

  /** The offset after the row image that begins at another. */
  public int end(byte[] bytes, int image) {
    return offset(bytes, image, columns.size());
  }

  /** Where a column's value begins. */
  int offset(byte[] bytes, int image, int ordinal) {
    int at = image + (columns.size() + 7) / 8;
    for (int i = 0; i < ordinal; i++) {
      at = skip(bytes, image, i, at);
    }
    return at;
  }

  /** The offset after a column's value. Only a null takes no bytes. */
  int skip(byte[] bytes, int image, int ordinal, int at) {
    return isNull(bytes, image, ordinal) ? at : columns.get(ordinal).end(bytes, at);
  }

  static boolean isNull(byte[] bytes, int image, int ordinal) {
    return (bytes[image + (ordinal >> 3)] & (1 << (ordinal & 7))) != 0;
  }
}
