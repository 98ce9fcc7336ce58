package io.icewake.writer.buffer;

import io.icewake.writer.scratch.RecordFile;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/** Some primitive columns of many rows, with the rows' places, kept on local disk. */
final class ScannedValues implements AutoCloseable {
  private static final int NULL = -1;

  private final List<Type> types;
  private final RecordFile file = new RecordFile("Cannot keep a search's values");

  ScannedValues(Schema columns) {
    types = columns.columns().stream().map(NestedField::type).toList();
  }

  void add(@Nullable Object[] values, long place) {
    file.append(
        out -> {
          for (int i = 0; i < values.length; i++) {
            if (values[i] == null) {
              out.writeInt(NULL);
            } else {
              ByteBuffer bytes = Conversions.toByteBuffer(types.get(i), values[i]);
              out.writeInt(bytes.remaining());
              out.write(ByteBuffers.toByteArray(bytes));
            }
          }
          out.writeLong(place);
        });
  }

  void forEach(ObjLongConsumer<@Nullable Object[]> action) {
    for (RecordFile.Reader reader = file.reader(); reader.hasNext(); ) {
      @Nullable Object[] values = new Object[types.size()];
      action.accept(values, reader.next(in -> read(in, values)));
    }
  }

  /** Fills in the values, and returns the place. */
  private long read(DataInputStream in, @Nullable Object[] values) throws IOException {
    for (int i = 0; i < values.length; i++) {
      int length = in.readInt();
      if (length != NULL) {
        Object value =
            Conversions.fromByteBuffer(types.get(i), ByteBuffer.wrap(in.readNBytes(length)));
        values[i] = value instanceof CharSequence text ? text.toString() : value;
      }
    }
    return in.readLong();
  }

  @Override
  public void close() {
    file.close();
  }
}
