package io.icewake.mysql.types;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A changed row whose values Debezium has read. Signs, character sets and labels are still to be
 * applied, since the binlog does not have them. {@link DeserializedValues} lists the forms.
 *
 * @param before a value for each column of the table map; empty for an insert
 * @param after empty for a delete
 */
@SuppressWarnings("ArrayRecordComponent") // Rows are never compared.
public record DeserializedRow(
    String tableId,
    long timeMicros,
    TableMap schema,
    @Nullable Object[] before,
    @Nullable Object[] after,
    boolean mayCascade,
    long sizeBytes)
    implements ChangedRow {
  /** Stands where a written {@link BinlogRow} has its length. */
  static final int MARK = -1;

  private static final int VALUE_BYTES = 32;

  /** The row that another reader has found at the same place, with these values. */
  public static DeserializedRow of(
      BinlogRow found, @Nullable Object[] before, @Nullable Object[] after) {
    long size = found.sizeBytes() + (long) VALUE_BYTES * (before.length + after.length);
    return new DeserializedRow(
        found.tableId(),
        found.timeMicros(),
        found.schema(),
        before,
        after,
        found.mayCascade(),
        size);
  }

  /** Reads what {@link #write} wrote after the mark. */
  static DeserializedRow read(String tableId, long timeMicros, TableMap schema, DataInputStream in)
      throws IOException {
    return new DeserializedRow(
        tableId, timeMicros, schema, image(in), image(in), in.readBoolean(), in.readLong());
  }

  @Override
  public ChangedRow withTableId(String other) {
    return new DeserializedRow(other, timeMicros, schema, before, after, mayCascade, sizeBytes);
  }

  @Override
  public boolean hasBefore() {
    return before.length > 0;
  }

  @Override
  public boolean hasAfter() {
    return after.length > 0;
  }

  @Override
  public long timestampMicros(boolean inAfter, int ordinal) {
    return (Long) Objects.requireNonNull((inAfter ? after : before)[ordinal]);
  }

  @Override
  public void write(DataOutputStream out) throws IOException {
    out.writeInt(MARK);
    write(before, out);
    write(after, out);
    out.writeBoolean(mayCascade);
    out.writeLong(sizeBytes);
  }

  private static void write(@Nullable Object[] image, DataOutputStream out) throws IOException {
    out.writeInt(image.length);
    for (Object value : image) {
      if (value == null) {
        out.writeByte('0');
      } else if (value instanceof Long number) {
        out.writeByte('L');
        out.writeLong(number);
      } else if (value instanceof Float number) {
        out.writeByte('F');
        out.writeFloat(number);
      } else if (value instanceof Double number) {
        out.writeByte('D');
        out.writeDouble(number);
      } else if (value instanceof BigDecimal number) {
        out.writeByte('N');
        writeBytes(number.unscaledValue().toByteArray(), out);
        out.writeInt(number.scale());
      } else {
        out.writeByte('B');
        writeBytes((byte[]) value, out);
      }
    }
  }

  private static @Nullable Object[] image(DataInputStream in) throws IOException {
    @Nullable Object[] image = new Object[in.readInt()];
    for (int i = 0; i < image.length; i++) {
      image[i] =
          switch (in.readByte()) {
            case 'L' -> Long.valueOf(in.readLong());
            case 'F' -> Float.valueOf(in.readFloat());
            case 'D' -> Double.valueOf(in.readDouble());
            case 'N' -> new BigDecimal(new BigInteger(readBytes(in)), in.readInt());
            case 'B' -> readBytes(in);
            default -> null;
          };
    }
    return image;
  }

  private static void writeBytes(byte[] bytes, DataOutputStream out) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static byte[] readBytes(DataInputStream in) throws IOException {
    byte[] bytes = new byte[in.readInt()];
    in.readFully(bytes);
    return bytes;
  }
}
