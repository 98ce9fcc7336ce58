package io.icewake.testing;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.RowSchema;
import io.icewake.source.TableDetails;
import io.icewake.source.ValueCodec;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/** A row of a made-up source. */
public record SampleRow(
    String tableId,
    long timeMicros,
    Version schema,
    boolean isInsert,
    Object[] before,
    Object[] after)
    implements DataChangeEvent {

  /** Stands for a table's definition, in the log and where it is stored. */
  public record Version(int number) implements RowSchema, TableDetails {
    @Override
    public DataChangeEvent read(String tableId, long timeMicros, DataInputStream in)
        throws IOException {
      return new SampleRow(
          tableId,
          timeMicros,
          this,
          in.readBoolean(),
          ValueCodec.readTuple(in),
          ValueCodec.readTuple(in));
    }

    @Override
    public String toJson() {
      return Integer.toString(number);
    }
  }

  @Override
  public long sizeBytes() {
    return 16;
  }

  @Override
  public void write(DataOutputStream out) throws IOException {
    out.writeBoolean(isInsert);
    ValueCodec.writeTuple(before, out);
    ValueCodec.writeTuple(after, out);
  }
}
