package io.icewake.sink;

import io.icewake.failure.SetupException;
import io.icewake.source.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a value that Connect's own JSON converter may have made up. That reads NaN, the
 * infinities and negative zero as 0, and by default a null as its column's default. A task cannot
 * see its worker's settings, so a converter that the connector does not name counts as that one.
 */
final class ConverterGuard {
  private static final Set<String> STOCK =
      Set.of("org.apache.kafka.connect.json.JsonConverter", "JsonConverter", "Json");

  private final String setting;
  private final boolean named;
  private final boolean losesNumbers;
  private final boolean replacesNulls;

  /**
   * Guards the keys or the values.
   *
   * @param setting {@code key.converter} or {@code value.converter}
   */
  ConverterGuard(String setting, Map<String, String> properties) {
    this.setting = setting;
    String converter = properties.get(setting);
    named = converter != null;
    losesNumbers = converter == null || STOCK.contains(converter.strip());
    String replaces = properties.getOrDefault(setting + ".replace.null.with.default", "true");
    replacesNulls = losesNumbers && !(named && replaces.strip().equalsIgnoreCase("false"));
  }

  /** The fields of a row that {@link #check} must inspect, which most tables have none of. */
  List<Field> suspects(Schema row, List<String> written) {
    return (row.type() == Schema.Type.STRUCT ? row.fields() : List.<Field>of())
        .stream()
            .filter(field -> written.contains(field.name()))
            .filter(field -> mayBeReplaced(field) || (losesNumbers && hasFloats(field.schema())))
            .toList();
  }

  void check(TableName table, Struct row, List<Field> suspects) {
    for (Field field : suspects) {
      Object value = row.getWithoutDefault(field.name());
      if (hasZero(value)) {
        throw refusal(table, field, "a floating-point 0", "NaN, the infinities and negative zero");
      }
      if (mayBeReplaced(field) && Objects.deepEquals(value, field.schema().defaultValue())) {
        throw refusal(table, field, "its default", "NULL");
      }
    }
  }

  private boolean mayBeReplaced(Field field) {
    return replacesNulls && field.schema().isOptional() && field.schema().defaultValue() != null;
  }

  private SetupException refusal(TableName table, Field field, String found, String hidden) {
    return new SetupException(
        SinkErrorCode.CONVERTER_LOSSY,
        "Column %s of %s has %s, which is also what Connect's JsonConverter makes of %s."
            .formatted(field.name(), table, found, hidden),
        "Set %s=%s on this connector%s. It reads the same records, so nothing is lost."
            .formatted(
                setting,
                ExactJsonConverter.class.getName(),
                named ? "" : ", or name the worker's converter there if that is another"));
  }

  private static boolean hasFloats(Schema schema) {
    return switch (schema.type()) {
      case FLOAT32, FLOAT64 -> true;
      case ARRAY, MAP -> hasFloats(schema.valueSchema());
      case STRUCT -> schema.fields().stream().anyMatch(field -> hasFloats(field.schema()));
      default -> false;
    };
  }

  private static boolean hasZero(@Nullable Object value) {
    if (value instanceof Struct struct) {
      return struct.schema().fields().stream()
          .anyMatch(field -> hasZero(struct.getWithoutDefault(field.name())));
    }
    if (value instanceof Map<?, ?> map) {
      return hasZero(map.values());
    }
    if (value instanceof Collection<?> elements) {
      return elements.stream().anyMatch(ConverterGuard::hasZero);
    }
    return (value instanceof Double wide && wide == 0)
        || (value instanceof Float single && single == 0);
  }
}
