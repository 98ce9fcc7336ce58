package io.icewake.postgres.wal;

import io.icewake.source.SchemaChangeEvent;

/** Takes the place of a row change that is too large to decode, so its table needs a new copy. */
public record OversizedChange(String tableId, long timeMicros, int messageBytes)
    implements SchemaChangeEvent {
  /** Room for an update of a 64 MiB value that is sent twice, in hexadecimal. */
  public static final int LIMIT_BYTES = 300 << 20;

  public String cause() {
    return "a change to one row takes %s MiB in the log, and the limit is %s MiB"
        .formatted(messageBytes >> 20, LIMIT_BYTES >> 20);
  }
}
