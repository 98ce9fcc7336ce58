package io.icewake.plugin;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent.Operation;
import io.icewake.source.RejectedValue;
import io.icewake.source.ValueCodec;
import io.icewake.writer.Unchanged;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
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
    return before != null && after != null && Arrays.asList(after).contains(Unchanged.VALUE);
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

  private static long size(@Nullable Object value) {
    long bytes = OBJECT_BYTES;
    if (value instanceof String text) {
      bytes += 2L * text.length();
    } else if (value instanceof ByteBuffer binary) {
      bytes += binary.capacity();
    } else if (value instanceof RejectedValue rejected) {
      bytes += size(rejected.original());
    } else if (value instanceof Object[] row) {
      bytes += size(Arrays.asList(row));
    } else if (value instanceof Map<?, ?> map) {
      bytes += size(map.keySet()) + size(map.values());
    } else if (value instanceof Collection<?> elements) {
      for (Object element : elements) {
        bytes += size(element);
      }
    }
    return bytes;
  }
}
