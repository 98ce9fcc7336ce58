package io.icewake.writer.schema;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.function.IntSupplier;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Which types can follow which, and what becomes of a value whose type cannot. */
public final class TypePromotion {
  private TypePromotion() {}

  /**
   * An old value in its column's new type, where that is beyond doubt: among exact numbers and
   * text. Otherwise null.
   */
  public static @Nullable Object convert(Object value, Type from, Type to) {
    boolean exact =
        switch (from.typeId()) {
          case INTEGER, LONG, DECIMAL, STRING -> true;
          default -> false;
        };
    if (!exact) {
      return null;
    }
    String text = value instanceof BigDecimal number ? number.toPlainString() : value.toString();
    try {
      return switch (to.typeId()) {
        case STRING -> text;
        case INTEGER -> (Object) number(text).intValueExact();
        case LONG -> (Object) number(text).longValueExact();
        case DECIMAL -> {
          Types.DecimalType type = (Types.DecimalType) to;
          BigDecimal scaled = number(text).setScale(type.scale(), RoundingMode.UNNECESSARY);
          yield scaled.precision() <= type.precision() ? scaled : null;
        }
        default -> null;
      };
    } catch (NumberFormatException | ArithmeticException e) {
      return null;
    }
  }

  private static BigDecimal number(String text) {
    // An exponent or a great length could cost minutes to scale.
    if (!text.matches("[-+]?[0-9.]{1,100}")) {
      throw new NumberFormatException();
    }
    return new BigDecimal(text);
  }

  /**
   * The wanted type with the old one's nested ids, or null if Iceberg cannot read one as the other.
   */
  public static @Nullable Type promote(Type old, Type wanted) {
    if (old.isListType() && wanted.isListType()) {
      Type element = promote(old.asListType().elementType(), wanted.asListType().elementType());
      return element == null
          ? null
          : Types.ListType.ofOptional(old.asListType().elementId(), element);
    }
    if (old.isMapType() && wanted.isMapType()) {
      Types.MapType map = old.asMapType();
      Type value = promote(map.valueType(), wanted.asMapType().valueType());
      return value == null || !map.keyType().equals(wanted.asMapType().keyType())
          ? null
          : Types.MapType.ofOptional(map.keyId(), map.valueId(), map.keyType(), value);
    }
    return wanted.isPrimitiveType() && TypeUtil.isPromotionAllowed(old, wanted.asPrimitiveType())
        ? wanted
        : null;
  }

  static Type withFreshIds(Type type, IntSupplier ids) {
    if (type.isListType()) {
      int id = ids.getAsInt();
      return Types.ListType.ofOptional(id, withFreshIds(type.asListType().elementType(), ids));
    }
    if (type.isMapType()) {
      Types.MapType map = type.asMapType();
      return Types.MapType.ofOptional(
          ids.getAsInt(), ids.getAsInt(), map.keyType(), map.valueType());
    }
    return type;
  }
}
