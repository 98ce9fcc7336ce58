package io.icewake.plugin;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent.Operation;
import io.icewake.source.RejectedValue;
import io.icewake.source.ValueCodec;
import io.icewake.writer.Unchanged;
import io.icewake.writer.files.RowSize;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A changed row, with its values already in the writer's form.
 *
 * @param before null for an insert, and for an update that keeps its key
 * @param after null for a delete
 */
record ConnectorChange(
    String tableId,
    long timeMicros,
    ConnectorSchema schema,
    Operation operation,
    @Nullable Object @Nullable [] before,
    @Nullable Object @Nullable [] after)
    implements DataChangeEvent {
  private static final int OBJECT_BYTES = 40;

  /** Whether it takes a value that the source did not send, such as a TOAST one, to another key. */
  boolean isPartialKeyChange() {
    return before != null && isPartial();
  }

  boolean isPartial() {
    return after != null && Arrays.asList(after).contains(Unchanged.VALUE);
  }

  @Override
  public long sizeBytes() {
    return OBJECT_BYTES + size(before) + size(after);
  }

  @Override
  public void write(DataOutputStream out) throws IOException {
    out.writeUTF(operation.name());
    ValueCodec.writeTuple(before, out);
    ValueCodec.writeTuple(after, out);
  }

  private static long size(@Nullable Object @Nullable [] row) {
    if (row == null) {
      return 0;
    }
    long bytes = RowSize.of(row);
    for (Object value : row) {
      bytes += value instanceof RejectedValue rejected ? 2L * rejected.original().length() : 0;
    }
    return bytes;
  }
}
