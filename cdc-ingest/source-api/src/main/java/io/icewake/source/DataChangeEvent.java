package io.icewake.source;

import java.io.DataOutputStream;
import java.io.IOException;

/**
 * A changed row as its source logged it. Each source has a record of its own, which only its {@link
 * TableDecoder} can read.
 */
public non-sealed interface DataChangeEvent extends LogEvent.TableEvent {
  /** The same instance until the source describes the table's rows again. */
  RowSchema schema();

  /** Roughly what it takes on the heap, for the queues that it waits in. */
  long sizeBytes();

  /** Whether foreign keys have acted on it with no events for what they changed. */
  default boolean mayCascade() {
    return false;
  }

  /** Writes what {@link RowSchema#read} needs. The bytes do not outlive the process. */
  void write(DataOutputStream out) throws IOException;
}
