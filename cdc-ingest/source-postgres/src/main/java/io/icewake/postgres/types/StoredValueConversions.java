package io.icewake.postgres.types;

import io.icewake.postgres.types.PgType.Kind;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Brings stored values from one way of storing a source type to another. */
public final class StoredValueConversions {
  private StoredValueConversions() {}

  /** The function gives null for a value that the new way cannot hold. */
  public static Function<Object, @Nullable Object> between(PgType from, PgType to) {
    if (from.dimensions() != to.dimensions()) {
      return value -> value.equals(List.of()) ? value : null;
    }
    return value -> convert(value, to);
  }

  private static @Nullable Object convert(Object value, PgType to) {
    if (value instanceof List<?> list) {
      List<@Nullable Object> elements = new ArrayList<>(list.size());
      for (Object element : list) {
        Object converted = element == null ? null : convert(element, to);
        if (element != null && converted == null) {
          return null;
        }
        elements.add(converted);
      }
      return elements;
    }
    if (to.kind() == Kind.MONEY) {
      return new BigDecimal(((BigDecimal) value).unscaledValue(), to.scale());
    }
    String text =
        value instanceof BigDecimal number
            ? NumberParser.withoutTrailingZeros(number.toPlainString())
            : value.toString();
    return switch (to.kind()) {
      case CHAR -> TextConverter.withoutPadding(text);
      case NUMERIC ->
          NumericDigits.of(text).fit(to.scale())
              ? new BigDecimal(text).setScale(to.scale(), RoundingMode.UNNECESSARY)
              : null;
      case NUMERIC_KEY -> NumberParser.withoutTrailingZeros(text);
      default -> text;
    };
  }
}
