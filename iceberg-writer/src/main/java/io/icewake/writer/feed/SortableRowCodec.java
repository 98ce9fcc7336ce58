package io.icewake.writer.feed;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.writer.feed.FeedException.Reason;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Values as bytes that are equal exactly if the values are. All NaNs are equal, -0.0 is not 0.0,
 * and the order of a map's entries does not count. Null sorts first, and integers in their order.
 */
final class SortableRowCodec {
  private static final int USUAL_BYTES = 1024;

  private ByteBuffer out = ByteBuffer.allocate(USUAL_BYTES);

  int size() {
    return out.position();
  }

  /** The bytes since the last call. */
  byte[] take() {
    byte[] bytes = Arrays.copyOf(out.array(), out.position());
    out = out.capacity() > 1024 * USUAL_BYTES ? ByteBuffer.allocate(USUAL_BYTES) : out.clear();
    return bytes;
  }

  void putInt(int number) {
    room(Integer.BYTES).putInt(number);
  }

  void putFlag(boolean flag) {
    room(1).put((byte) (flag ? 1 : 0));
  }

  void put(Type type, @Nullable Object value) {
    putFlag(value != null);
    if (value == null) {
      return;
    }
    switch (type.typeId()) {
      case BOOLEAN -> putFlag((Boolean) value);
      case INTEGER, DATE -> putInt((Integer) value ^ Integer.MIN_VALUE);
      case LONG, TIME, TIMESTAMP -> putLong((Long) value ^ Long.MIN_VALUE);
      case FLOAT -> putInt(Float.floatToIntBits((Float) value));
      case DOUBLE -> putLong(Double.doubleToLongBits((Double) value));
      case DECIMAL -> putBytes(ByteBuffer.wrap(((BigDecimal) value).unscaledValue().toByteArray()));
      case STRING -> putBytes(ByteBuffer.wrap(value.toString().getBytes(UTF_8)));
      case BINARY, FIXED -> putBytes(((ByteBuffer) value).duplicate());
      case UUID -> {
        putLong(((UUID) value).getMostSignificantBits());
        putLong(((UUID) value).getLeastSignificantBits());
      }
      case LIST -> {
        putInt(((List<?>) value).size());
        ((List<?>) value).forEach(element -> put(type.asListType().elementType(), element));
      }
      case MAP -> putMap(type.asMapType(), (Map<?, ?>) value);
      default -> throw unknown(type);
    }
  }

  static @Nullable Object read(Type type, ByteBuffer in) {
    if (in.get() == 0) {
      return null;
    }
    return switch (type.typeId()) {
      case BOOLEAN -> in.get() != 0;
      case INTEGER, DATE -> in.getInt() ^ Integer.MIN_VALUE;
      case LONG, TIME, TIMESTAMP -> in.getLong() ^ Long.MIN_VALUE;
      case FLOAT -> in.getFloat();
      case DOUBLE -> in.getDouble();
      case DECIMAL ->
          new BigDecimal(new BigInteger(readBytes(in)), ((Types.DecimalType) type).scale());
      case STRING -> new String(readBytes(in), UTF_8);
      case BINARY, FIXED -> ByteBuffer.wrap(readBytes(in));
      case UUID -> new UUID(in.getLong(), in.getLong());
      case LIST -> readList(type.asListType(), in);
      case MAP -> readMap(type.asMapType(), in);
      default -> throw unknown(type);
    };
  }

  /** Refuses a type that {@link #put} does not know, before any row is emitted. */
  static void check(Type type) {
    switch (type.typeId()) {
      case BOOLEAN, INTEGER, LONG, FLOAT, DOUBLE, DECIMAL, DATE, TIME, TIMESTAMP -> {}
      case STRING, BINARY, FIXED, UUID -> {}
      case LIST, MAP -> type.asNestedType().fields().forEach(field -> check(field.type()));
      default -> throw unknown(type);
    }
  }

  private void putMap(Types.MapType type, Map<?, ?> map) {
    SortableRowCodec one = new SortableRowCodec();
    List<byte[]> entries = new ArrayList<>(map.size());
    map.forEach(
        (key, value) -> {
          one.put(type.keyType(), key);
          one.put(type.valueType(), value);
          entries.add(one.take());
        });
    entries.sort(Arrays::compareUnsigned);
    putInt(entries.size());
    entries.forEach(entry -> room(entry.length).put(entry));
  }

  private void putLong(long number) {
    room(Long.BYTES).putLong(number);
  }

  private void putBytes(ByteBuffer bytes) {
    putInt(bytes.remaining());
    room(bytes.remaining()).put(bytes);
  }

  private ByteBuffer room(int bytes) {
    if (out.remaining() < bytes) {
      int capacity = Math.addExact(bytes + USUAL_BYTES, out.position() + out.position() / 2);
      out = ByteBuffer.allocate(capacity).put(out.flip());
    }
    return out;
  }

  private static byte[] readBytes(ByteBuffer in) {
    byte[] bytes = new byte[in.getInt()];
    in.get(bytes);
    return bytes;
  }

  private static List<@Nullable Object> readList(Types.ListType type, ByteBuffer in) {
    List<@Nullable Object> list = new ArrayList<>();
    for (int left = in.getInt(); left > 0; left--) {
      list.add(read(type.elementType(), in));
    }
    return list;
  }

  private static Map<@Nullable Object, @Nullable Object> readMap(
      Types.MapType type, ByteBuffer in) {
    Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
    for (int left = in.getInt(); left > 0; left--) {
      map.put(read(type.keyType(), in), read(type.valueType(), in));
    }
    return map;
  }

  private static FeedException unknown(Type type) {
    return new FeedException(
        Reason.INVALID,
        "Another engine has added a column of the type %s, which the change feed cannot read."
            .formatted(type));
  }
}
