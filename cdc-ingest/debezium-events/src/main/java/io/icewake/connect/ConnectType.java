package io.icewake.connect;

import io.icewake.source.RejectedValue;
import java.util.function.Function;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The Iceberg type for a Connect schema, and how its values get there. */
record ConnectType(Type iceberg, ValueConverter converter) {
  /** Gives the writer's form of a value that is not null, or a {@link RejectedValue}. */
  interface ValueConverter {
    /** A value in a {@code key} is never clamped, since two rows could then share it. */
    @Nullable Object apply(Object value, boolean key);
  }

  static ConnectType plain(Type iceberg, Function<Object, Object> conversion) {
    return new ConnectType(iceberg, (value, key) -> conversion.apply(value));
  }

  static ConnectType text(Function<Object, Object> conversion) {
    return plain(Types.StringType.get(), conversion);
  }

  @Nullable Object convert(Object value, boolean key) {
    return converter.apply(value, key);
  }
}
