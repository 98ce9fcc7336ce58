package io.icewake.source;

import java.io.DataInputStream;
import java.io.IOException;

/**
 * The log's own description of the rows that follow it, such as pgoutput's Relation message or the
 * binlog's table map. It is immutable, and equal to one that says the same.
 */
public interface RowSchema {
  /** Reads what {@link DataChangeEvent#write} wrote for a row with this schema. */
  DataChangeEvent read(String tableId, long timeMicros, DataInputStream in) throws IOException;
}
