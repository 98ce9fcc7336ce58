package io.icewake.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The forms that Debezium's placeholder for an unavailable value takes in each type of column. */
final class UnavailableValue {
  private static final String HEX = "hex:";

  private final ByteBuffer bytes;
  private final String text;
  private final String uuid;
  private final List<Integer> integers;
  private final List<Long> longs;

  UnavailableValue(String setting) {
    byte[] raw =
        setting.startsWith(HEX)
            ? HexFormat.of().parseHex(setting.substring(HEX.length()))
            : setting.getBytes(UTF_8);
    bytes = ByteBuffer.wrap(raw);
    text = new String(raw, UTF_8);
    uuid = UUID.nameUUIDFromBytes(raw).toString();
    integers = IntStream.range(0, raw.length).mapToObj(i -> (int) raw[i]).toList();
    longs = integers.stream().map(Integer::longValue).toList();
  }

  boolean matches(Object value) {
    if (value instanceof List<?> list) {
      return (list.size() == 1 && (isScalar(list.get(0)) || uuid.equals(list.get(0))))
          || integers.equals(list)
          || longs.equals(list);
    }
    if (value instanceof Map<?, ?> map) {
      return map.size() == 1 && map.equals(Map.of(text, text));
    }
    return isScalar(value);
  }

  private boolean isScalar(@Nullable Object value) {
    return value instanceof String
        ? text.equals(value)
        : (value instanceof byte[] || value instanceof ByteBuffer)
            && bytes.equals(ConnectTypes.bytes(value));
  }
}
