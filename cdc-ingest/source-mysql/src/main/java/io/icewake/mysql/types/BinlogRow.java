package io.icewake.mysql.types;

import io.icewake.source.DataChangeEvent;
import java.io.DataOutputStream;
import java.io.IOException;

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
    implements DataChangeEvent {
  private static final int OVERHEAD_BYTES = 120;

  public boolean hasBefore() {
    return start < split;
  }

  public boolean hasAfter() {
    return split < end;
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
