package io.icewake.mysql.types;

import io.icewake.mysql.connection.WireFormat;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * How the binlog stores one column's values.
 *
 * @param code the binlog's number for the type
 * @param size a length, a precision or a number of bits; 0 if the type has none
 * @param fixed the bytes that each value takes; 0 if a prefix tells
 * @param prefix the bytes that hold each value's length
 */
public record BinlogColumn(int code, int size, int scale, int fixed, int prefix) {
  private static final int TINY = 1;
  private static final int SHORT = 2;
  private static final int LONG = 3;
  private static final int FLOAT = 4;
  private static final int DOUBLE = 5;
  private static final int LONG_LONG = 8;
  private static final int MEDIUM = 9;
  private static final int DATE = 10;
  private static final int YEAR = 13;
  private static final int VARCHAR = 15;
  private static final int BIT = 16;
  private static final int TIMESTAMP = 17;
  private static final int DATETIME = 18;
  private static final int TIME = 19;
  private static final int COMPRESSED_BLOB = 140;
  private static final int COMPRESSED_VARCHAR = 141;
  private static final int VECTOR = 242;
  private static final int JSON = 245;
  private static final int DECIMAL = 246;
  private static final int ENUM = 247;
  private static final int SET = 248;
  private static final int BLOB = 252;
  private static final int STRING = 254;
  private static final int GEOMETRY = 255;
  private static final int[] DIGIT_BYTES = {0, 1, 1, 2, 2, 3, 3, 4, 4};

  /** Reads a column's part of a table map's metadata. Gives null for a type that is not known. */
  static @Nullable BinlogColumn read(int code, ByteBuffer metadata) {
    return switch (code) {
      case TINY, YEAR -> plain(code, 1);
      case SHORT -> plain(code, 2);
      case MEDIUM, DATE -> plain(code, 3);
      case LONG -> plain(code, 4);
      case LONG_LONG -> plain(code, 8);
      case FLOAT, DOUBLE -> plain(code, metadata.get());
      case TIME -> withFraction(code, 3, metadata.get());
      case TIMESTAMP -> withFraction(code, 4, metadata.get());
      case DATETIME -> withFraction(code, 5, metadata.get());
      case BIT -> {
        int bits = metadata.get() + 8 * metadata.get();
        yield new BinlogColumn(code, bits, 0, (bits + 7) / 8, 0);
      }
      case DECIMAL -> {
        int digits = metadata.get();
        int scale = metadata.get();
        yield new BinlogColumn(
            code, digits, scale, decimalBytes(digits - scale) + decimalBytes(scale), 0);
      }
      case VARCHAR, COMPRESSED_VARCHAR -> counted(code, (int) WireFormat.little(metadata, 2));
      case BLOB, COMPRESSED_BLOB, JSON, GEOMETRY, VECTOR ->
          new BinlogColumn(code, 0, 0, 0, metadata.get());
      case STRING -> {
        // Two bits of the real type's number are borrowed for the length.
        int real = metadata.get() & 0xFF;
        int length = (metadata.get() & 0xFF) | ((~real & 0x30) << 4);
        yield real == ENUM || real == SET ? plain(real, length) : counted(code, length);
      }
      default -> null;
    };
  }

  /** The offset after the value that begins at another. */
  int end(byte[] bytes, int at) {
    return prefix == 0
        ? at + fixed
        : Math.toIntExact(WireFormat.little(bytes, at, prefix) + at + prefix);
  }

  boolean isCompressed() {
    return code == COMPRESSED_BLOB || code == COMPRESSED_VARCHAR;
  }

  /** Whether this is how the binlog would store a column of that type. */
  boolean matches(MysqlType type) {
    return switch (type.kind()) {
      case INTEGER ->
          Set.of(TINY, SHORT, MEDIUM, LONG, LONG_LONG).contains(code) && fixed == type.size();
      case DECIMAL -> code == DECIMAL && size == type.size() && scale == type.scale();
      case FLOAT -> code == FLOAT;
      case DOUBLE -> code == DOUBLE;
      case BIT -> code == BIT && size == type.size();
      case YEAR -> code == YEAR;
      case DATE -> code == DATE;
      case DATETIME -> code == DATETIME && scale == type.scale();
      case TIMESTAMP -> code == TIMESTAMP && scale == type.scale();
      case TIME -> code == TIME && scale == type.scale();
      case CHAR, UUID, INET4, INET6 -> code == STRING;
      case BINARY -> code == STRING && size == type.size();
      case VARCHAR -> code == VARCHAR || code == COMPRESSED_VARCHAR;
      case TEXT -> code == BLOB || code == COMPRESSED_BLOB;
      case VARBINARY -> code == VARCHAR || code == BLOB || isCompressed();
      case ENUM -> code == ENUM;
      case SET -> code == SET;
      case JSON -> code == JSON;
      case GEOMETRY -> code == GEOMETRY;
      case VECTOR -> code == VECTOR || code == VARCHAR;
    };
  }

  private static BinlogColumn plain(int code, int bytes) {
    return new BinlogColumn(code, 0, 0, bytes, 0);
  }

  private static BinlogColumn withFraction(int code, int bytes, int digits) {
    return new BinlogColumn(code, 0, digits, bytes + (digits + 1) / 2, 0);
  }

  private static BinlogColumn counted(int code, int longest) {
    return new BinlogColumn(code, longest, 0, 0, longest < 256 ? 1 : 2);
  }

  static int decimalBytes(int digits) {
    return digits / 9 * 4 + DIGIT_BYTES[digits % 9];
  }
}
