package io.icewake.postgres.wal;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent.Operation;
import io.icewake.source.ValueCodec;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * pgoutput's Insert, Update or Delete message. A value is the server's text, null, {@link
 * io.icewake.writer.Unchanged} for an untouched TOAST value, or {@link
 * io.icewake.source.RejectedValue} for text with no Unicode form.
 *
 * @param before the old row's replica identity, with null for other columns; null if not sent
 */
public record PgOutputRow(
    String tableId,
    long timeMicros,
    RelationMessage schema,
    Operation operation,
    @Nullable Object @Nullable [] before,
    @Nullable Object @Nullable [] after,
    int messageBytes)
    implements DataChangeEvent {
  static final List<Operation> OPERATIONS = List.of(Operation.values());
  static final int EVENT_BYTES = 80;
  private static final long VALUE_BYTES = 48;

  @Override
  public long sizeBytes() {
    int values = (before == null ? 0 : before.length) + (after == null ? 0 : after.length);
    return EVENT_BYTES + messageBytes + values * VALUE_BYTES;
  }

  @Override
  public void write(DataOutputStream out) throws IOException {
    out.writeByte(OPERATIONS.indexOf(operation));
    ValueCodec.writeTuple(before, out);
    ValueCodec.writeTuple(after, out);
    out.writeInt(messageBytes);
  }
}
