package io.icewake.writer;

import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * One column, as the source has it.
 *
 * @param id the source's lasting number for the column, which a rename keeps and a drop retires
 * @param type a primitive, a map of primitives, or a list of primitives or of lists; the writer
 *     assigns field ids itself
 */
public record Column(int id, String name, Type type) {
  /** A value from before the column was widened, in the form that it has now. */
  public @Nullable Object promote(@Nullable Object value) {
    return promote(value, type);
  }

  private static @Nullable Object promote(@Nullable Object value, Type to) {
    if (value instanceof Integer number && to.typeId() == Type.TypeID.LONG) {
      return number.longValue();
    }
    if (value instanceof Float number && to.typeId() == Type.TypeID.DOUBLE) {
      return number.doubleValue();
    }
    if (value instanceof List<?> list && to.isListType()) {
      List<@Nullable Object> elements = new ArrayList<>(list.size());
      list.forEach(element -> elements.add(promote(element, to.asListType().elementType())));
      return elements;
    }
    return value;
  }
}
