package io.icewake.mysql.snapshot;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.icewake.mysql.slice.IndexOrder;
import io.icewake.mysql.slice.MysqlLiterals;
import io.icewake.mysql.types.MysqlType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.iceberg.util.DateTimeUtil;

/** Guesses at values between two of a column. A bad guess only makes chunks uneven. */
final class KeyMidpoints {
  private static final int MOST_PREFIXES = 4;

  private KeyMidpoints() {}

  /**
   * Literals to try in turn, of which the last is that of {@code last}; none if the two are equal.
   *
   * @param first a field of a {@link PrimaryKeyRange}'s tuple, as is {@code last}, which has a
   *     literal
   */
  static List<String> of(IndexOrder.Part part, String first, String last) {
    if (first.equals(last)) {
      return List.of();
    }
    MysqlType type = part.column().type();
    byte[] from = HexFormat.of().parseHex(first);
    byte[] to = HexFormat.of().parseHex(last);
    String end = MysqlLiterals.ofField(type, to).orElseThrow();
    List<String> guesses = new ArrayList<>();
    if (!type.charset().isEmpty()) {
      // Only the server knows the collation, so the keys that begin like the last are split off.
      int common = characters(type, to, Arrays.mismatch(from, to));
      for (int more = 1; more <= MOST_PREFIXES; more++) {
        guesses.add("LEFT(%s, %s)".formatted(end, common + more));
      }
    } else if (MysqlLiterals.ofField(type, from).isPresent()) {
      middle(type, from, to)
          .flatMap(field -> MysqlLiterals.ofField(type, field))
          .ifPresent(guesses::add);
    }
    guesses.add(end);
    return guesses;
  }

  private static Optional<byte[]> middle(MysqlType type, byte[] from, byte[] to) {
    String one = new String(from, ISO_8859_1);
    String other = new String(to, ISO_8859_1);
    return switch (type.kind()) {
      case INTEGER, DECIMAL, YEAR -> {
        BigDecimal sum = new BigDecimal(one).add(new BigDecimal(other));
        yield text(sum.divide(BigDecimal.valueOf(2), RoundingMode.CEILING).toPlainString());
      }
      case DATE, DATETIME, TIMESTAMP -> {
        String moment = MysqlLiterals.moment((micros(one) + micros(other)) / 2);
        yield text(moment.substring(0, other.length()));
      }
      case BINARY, VARBINARY, UUID, INET4, INET6 -> Optional.of(middle(from, to));
      default -> Optional.empty();
    };
  }

  private static byte[] middle(byte[] from, byte[] to) {
    int length = Math.max(from.length, to.length);
    // The leading bit keeps the zeros that follow it.
    byte[] mean =
        new BigInteger(1, Arrays.copyOf(from, length))
            .add(new BigInteger(1, Arrays.copyOf(to, length)))
            .shiftRight(1)
            .setBit(Byte.SIZE * length)
            .toByteArray();
    return Arrays.copyOfRange(mean, 1, mean.length);
  }

  private static long micros(String moment) {
    return DateTimeUtil.microsFromTimestamp(
        moment.contains(" ")
            ? LocalDateTime.parse(moment.replace(' ', 'T'))
            : LocalDate.parse(moment).atStartOfDay());
  }

  /** About how many characters the first bytes of a text hold. */
  private static int characters(MysqlType type, byte[] text, int bytes) {
    int count = 0;
    for (int i = 0; i < bytes; i++) {
      boolean continues = type.charset().startsWith("utf8") && (text[i] & 0xC0) == 0x80;
      count += continues || text[i] == 0 ? 0 : 1;
    }
    return count;
  }

  private static Optional<byte[]> text(String text) {
    return Optional.of(text.getBytes(ISO_8859_1));
  }
}
