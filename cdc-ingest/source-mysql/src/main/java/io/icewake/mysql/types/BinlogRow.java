package io.icewake.mysql.types;

import io.icewake.mysql.connection.WireFormat;
import java.io.DataOutputStream;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A changed row, whose images stay in the bytes of their rows event until they are decoded.
 *
 * @param bytes shared with the event's other rows, and never written to
 * @param start where the before image begins; it is empty for an insert
 * @param split where the after image begins; it is empty for a delete
 */
@SuppressWarnings("ArrayRecordComponent") // Rows are never compared.
public record BinlogRow(
    String tableId,
    long timeMicros,
    TableMap schema,
    byte[] bytes,
    int start,
    int split,
    int end,
    boolean mayCascade)
    implements ChangedRow {
  private static final int OVERHEAD_BYTES = 120;

  @Override
  public ChangedRow withTableId(String other) {
    return new BinlogRow(other, timeMicros, schema, bytes, start, split, end, mayCascade);
  }

  @Override
  public boolean hasBefore() {
    return start < split;
  }

  @Override
  public boolean hasAfter() {
    return split < end;
  }

  @Override
  public long timestampMicros(boolean inAfter, int ordinal) {
    int at = schema.offset(bytes, inAfter ? split : start, ordinal);
    return MysqlConverter.micros(
        0, 0, WireFormat.big(bytes, at, 4), WireFormat.big(bytes, at + 4, 3));
  }

  /** Whether another reader's images of it have the same columns, and nulls in the same ones. */
  public boolean hasShapeOf(@Nullable Object[] before, @Nullable Object[] after) {
    return hasShapeOf(before, start, split) && hasShapeOf(after, split, end);
  }

  private boolean hasShapeOf(@Nullable Object[] values, int image, int imageEnd) {
    for (int i = 0; i < values.length; i++) {
      if (image == imageEnd || TableMap.isNull(bytes, image, i) != (values[i] == null)) {
        return false;
      }
    }
    return values.length == (image == imageEnd ? 0 : schema.columns().size());
  }

  @Override
  public long sizeBytes() {
    return OVERHEAD_BYTES + (long) end - start;
  }

  @Override
  public void write(DataOutputStream out) throws IOException {
    out.writeInt(end - start);
    out.write(bytes, start, end - start);
    out.writeInt(split - start);
    out.writeBoolean(mayCascade);
  }
}
