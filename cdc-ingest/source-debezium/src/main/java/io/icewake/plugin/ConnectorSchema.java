package io.icewake.plugin;

import io.icewake.connect.EnvelopeDecoder;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent.Operation;
import io.icewake.source.RowSchema;
import io.icewake.source.ValueCodec;
import io.icewake.writer.TableShape;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Set;

/**
 * The columns and key that a connector's Connect schemas give a table.
 *
 * @param filledColumns as in {@link EnvelopeDecoder#filledColumns}
 */
record ConnectorSchema(TableShape shape, Set<String> filledColumns) implements RowSchema {
  ConnectorSchema(EnvelopeDecoder decoder) {
    this(decoder.shape(), decoder.filledColumns());
  }

  @Override
  public DataChangeEvent read(String tableId, long timeMicros, DataInputStream in)
      throws IOException {
    Operation operation = Operation.valueOf(in.readUTF());
    return new ConnectorChange(
        tableId, timeMicros, this, operation, ValueCodec.readTuple(in), ValueCodec.readTuple(in));
  }
}
