package io.icewake.writer.files;

import org.apache.iceberg.StructLike;
import org.jspecify.annotations.Nullable;

/** Shows one array after another as a struct. Fields past an array's end are null. */
public final class ArrayStruct implements StructLike {
  @Nullable Object[] values = new Object[0];

  public ArrayStruct wrap(@Nullable Object[] row) {
    values = row;
    return this;
  }

  @Override
  public int size() {
    return values.length;
  }

  @Override
  public <T> @Nullable T get(int position, Class<T> type) {
    return position < values.length ? type.cast(values[position]) : null;
  }

  @Override
  public <T> void set(int position, T value) {
    values[position] = value;
  }
}
