package io.icewake.mysql.types;

import io.icewake.mysql.connection.WireFormat;
import io.icewake.source.RejectedValue;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.LocalDate;
import java.time.Month;
import java.time.Year;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type.TypeID;
import org.jspecify.annotations.Nullable;

/**
 * Converts one column's values to their Iceberg form, for any thread. Any result may be {@link
 * RejectedValue}.
 */
public final class MysqlConverter {
  private static final long MICROS = 1_000_000;

  private final MysqlType type;
  private final TypeID target;
  private final boolean inKey;
  private final boolean hasOnlyTextLabels;
  private final boolean utf8Text;
  private final MysqlCharsets.Decoder text;

  private MysqlConverter(MysqlType type, boolean inKey, MysqlCharsets.Decoder text) {
    this.type = type;
    this.target = type.iceberg().typeId();
    this.inKey = inKey;
    this.hasOnlyTextLabels = type.labels().stream().allMatch(BinaryLabel::isText);
    this.utf8Text =
        EnumSet.of(TypeKind.CHAR, TypeKind.VARCHAR, TypeKind.TEXT, TypeKind.JSON)
                .contains(type.kind())
            && (type.charset().isEmpty() || MysqlCharsets.isUtf8(type.charset()));
    this.text = text;
  }

  /** One for each column, given the indexes of the key's. */
  public static MysqlConverter[] of(
      List<MysqlType> types, List<Integer> key, MysqlCharsets charsets) {
    return IntStream.range(0, types.size())
        .mapToObj(
            index -> {
              MysqlType type = types.get(index);
              String charset = type.charset().isEmpty() ? "utf8mb4" : type.charset();
              return new MysqlConverter(type, key.contains(index), charsets.decoder(charset));
            })
        .toArray(MysqlConverter[]::new);
  }

  /** One for a column outside the key, which rejects all text in a character set. */
  public static MysqlConverter of(MysqlType type) {
    return new MysqlConverter(type, false, (bytes, offset, length) -> null);
  }

  MysqlType type() {
    return type;
  }

  /** Whether {@link #bytes} gives well-formed UTF-8 back as the text that it is. */
  boolean isUtf8Text() {
    return utf8Text;
  }

  /** Takes the 64 bits of an integer, which are unsigned for the widest type. */
  public Object integer(long value) {
    return switch (target) {
      case INTEGER -> Integer.valueOf((int) value);
      case LONG -> Long.valueOf(value);
      default ->
          value >= 0 ? BigDecimal.valueOf(value) : new BigDecimal(Long.toUnsignedString(value));
    };
  }

  public Object decimal(BigDecimal value) {
    BigDecimal scaled = value.setScale(type.scale());
    return target == TypeID.STRING ? scaled.toPlainString() : scaled;
  }

  /** Takes an enum's number, or a set's bits. */
  public Object labelled(long number) {
    List<String> labels = type.labels();
    if (type.kind() == TypeKind.ENUM) {
      return number > labels.size()
          ? unlabelled(number)
          : number == 0 ? "" : joined(List.of(labels.get((int) number - 1)));
    }
    List<String> members = new ArrayList<>();
    for (long left = number; left != 0; left &= left - 1) {
      int bit = Long.numberOfTrailingZeros(left);
      if (bit >= labels.size()) {
        return unlabelled(number);
      }
      members.add(labels.get(bit));
    }
    return joined(members);
  }

  /** Takes a date, and the microseconds into that day. */
  @Nullable Object dateTime(int year, int month, int day, long micros) {
    if (year == 0 && month == 0 && day == 0 && micros == 0) {
      return inKey ? new RejectedValue("0000-00-00", "a zero date") : null;
    }
    if (month < 1 || month > 12 || day < 1 || day > Month.of(month).length(Year.isLeap(year))) {
      String date = date(year, month, day);
      return new RejectedValue(
          type.kind() == TypeKind.DATE ? date : date + " " + time(micros, type.scale()),
          "not a day of the calendar");
    }
    long days = LocalDate.of(year, month, day).toEpochDay();
    return type.kind() == TypeKind.DATE
        ? (Object) (int) days
        : (Object) (days * 86_400 * MICROS + micros);
  }

  /** Takes the stored bytes of a string of any sort. Those of a fixed length may lack end zeros. */
  public Object bytes(byte[] bytes, int offset, int length) {
    if (target == TypeID.BINARY) {
      int size = type.kind() == TypeKind.BINARY ? (int) type.size() : length;
      return ByteBuffer.wrap(padded(bytes, offset, length, size));
    }
    return switch (type.kind()) {
      case BIT -> bits(WireFormat.big(bytes, offset, length));
      case VECTOR -> floats(ByteBuffer.wrap(bytes, offset, length).order(ByteOrder.LITTLE_ENDIAN));
      case UUID -> MariadbTypes.uuid(padded(bytes, offset, length, 16));
      case INET4 -> MariadbTypes.inet4(padded(bytes, offset, length, 4), 0);
      case INET6 -> MariadbTypes.inet6(padded(bytes, offset, length, 16));
      default -> {
        String decoded = text.decode(bytes, offset, length);
        yield decoded != null
            ? decoded
            : new RejectedValue(
                "0x" + HexFormat.of().formatHex(bytes, offset, offset + length),
                "text that Unicode cannot express");
      }
    };
  }

  public static long micros(long hours, long minutes, long seconds, long micros) {
    return ((hours * 60 + minutes) * 60 + seconds) * MICROS + micros;
  }

  static String date(int year, int month, int day) {
    return String.format(Locale.ROOT, "%04d-%02d-%02d", year, month, day);
  }

  /** A time of day or a duration, as the server prints it. */
  public static String time(long signedMicros, int digits) {
    long micros = Math.abs(signedMicros);
    long seconds = micros / MICROS;
    return (signedMicros < 0 ? "-" : "")
        + twoDigits(seconds / 3600)
        + ':'
        + twoDigits(seconds / 60 % 60)
        + ':'
        + twoDigits(seconds % 60)
        + (digits == 0
            ? ""
            : '.' + Long.toString(MICROS + micros % MICROS).substring(1, 1 + digits));
  }

  private static String twoDigits(long number) {
    return (number < 10 ? "0" : "") + number;
  }

  private Object joined(List<String> labels) {
    if (hasOnlyTextLabels || labels.stream().allMatch(BinaryLabel::isText)) {
      return labels.size() == 1 ? labels.get(0) : String.join(",", labels);
    }
    return BinaryLabel.rejected(labels);
  }

  private static RejectedValue unlabelled(long number) {
    return new RejectedValue(Long.toUnsignedString(number), "a number that has no label");
  }

  public String bits(long value) {
    String digits = Long.toBinaryString(value);
    return "0".repeat(Math.max(0, (int) type.size() - digits.length())) + digits;
  }

  private static List<Float> floats(ByteBuffer in) {
    List<Float> floats = new ArrayList<>(in.remaining() / Float.BYTES);
    while (in.remaining() >= Float.BYTES) {
      floats.add(in.getFloat());
    }
    return floats;
  }

  private static byte[] padded(byte[] bytes, int offset, int length, int size) {
    byte[] copy = new byte[Math.max(length, size)];
    System.arraycopy(bytes, offset, copy, 0, length);
    return copy;
  }
}
