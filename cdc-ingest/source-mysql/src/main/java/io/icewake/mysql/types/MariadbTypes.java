package io.icewake.mysql.types;

import static java.util.stream.Collectors.joining;

import io.icewake.mysql.connection.WireFormat;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** MariaDB's UUID, INET4 and INET6, as it prints them. */
final class MariadbTypes {
  private static final int GROUPS = 8;

  private MariadbTypes() {}

  static String uuid(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new UUID(in.getLong(), in.getLong()).toString();
  }

  static String inet4(byte[] bytes, int offset) {
    return IntStream.range(offset, offset + 4)
        .mapToObj(at -> Integer.toString(bytes[at] & 0xFF))
        .collect(joining("."));
  }

  static String inet6(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    List<String> groups = new ArrayList<>();
    int gapStart = 0;
    int gapLength = 0;
    int zeros = 0;
    for (int i = 0; i < GROUPS; i++) {
      long group = WireFormat.big(in, 2);
      groups.add(Long.toHexString(group));
      zeros = group == 0 ? zeros + 1 : 0;
      if (zeros > gapLength) {
        gapStart = i + 1 - zeros;
        gapLength = zeros;
      }
    }
    if (gapLength == 0) {
      return String.join(":", groups);
    }
    if (gapStart == 0 && (gapLength == 6 || (gapLength == 5 && groups.get(5).equals("ffff")))) {
      return (gapLength == 6 ? "::" : "::ffff:") + inet4(bytes, 12);
    }
    return String.join(":", groups.subList(0, gapStart))
        + "::"
        + String.join(":", groups.subList(gapStart + gapLength, GROUPS));
  }
}
