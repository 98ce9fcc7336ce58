package io.icewake.mysql.types;

import java.util.Collections;
import java.util.List;
import java.util.UUID;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * What decides a column's values, however the type was spelt.
 *
 * @param size the length or precision; 0 if there is none
 * @param scale digits after the point, of a number or of seconds
 * @param charset of text; else empty
 * @param labels of an enum or a set
 */
public record MysqlType(
    TypeKind kind, long size, int scale, boolean unsigned, String charset, List<String> labels) {
  private static final int MOST_DIGITS = 38;

  /** A type with no sign, character set or labels. */
  public static MysqlType of(TypeKind kind, long size, int scale) {
    return new MysqlType(kind, size, scale, false, "", List.of());
  }

  public Type iceberg() {
    return switch (kind) {
      case INTEGER -> {
        if (signedBytes() <= Integer.BYTES) {
          yield Types.IntegerType.get();
        }
        yield signedBytes() <= Long.BYTES ? Types.LongType.get() : Types.DecimalType.of(20, 0);
      }
      case DECIMAL ->
          size <= MOST_DIGITS ? Types.DecimalType.of((int) size, scale) : Types.StringType.get();
      case FLOAT -> Types.FloatType.get();
      case DOUBLE -> Types.DoubleType.get();
      case YEAR -> Types.IntegerType.get();
      case DATE -> Types.DateType.get();
      case DATETIME -> Types.TimestampType.withoutZone();
      case TIMESTAMP -> Types.TimestampType.withZone();
      case BINARY, VARBINARY, GEOMETRY -> Types.BinaryType.get();
      case VECTOR -> Types.ListType.ofOptional(1, Types.FloatType.get());
      case BIT, TIME, CHAR, VARCHAR, TEXT, ENUM, SET, JSON, UUID, INET4, INET6 ->
          Types.StringType.get();
    };
  }

  /** Whether it is certain that a change to another type leaves every mirrored value as it is. */
  public boolean widensTo(MysqlType next) {
    boolean sameKind = kind == next.kind;
    boolean keepsSign = unsigned || !next.unsigned;
    return equals(next)
        || switch (kind) {
          case INTEGER -> sameKind && keepsSign && signedBytes() <= next.signedBytes();
          case DECIMAL -> sameKind && keepsSign && scale == next.scale && size <= next.size;
          case FLOAT -> next.kind == TypeKind.DOUBLE && keepsSign && next.size == 0;
          case DATETIME -> sameKind && scale <= next.scale;
          case CHAR, VARCHAR, TEXT -> keepsCharacters(next) && keepsLength(next);
          case VARBINARY -> sameKind && size <= next.size;
          case ENUM -> sameKind && next.labels.containsAll(labels);
          case SET -> sameKind && Collections.indexOfSubList(next.labels, labels) >= 0;
          default -> false;
        };
  }

  public MysqlType withLabels(List<String> others) {
    return new MysqlType(kind, size, scale, unsigned, charset, others);
  }

  private long signedBytes() {
    return unsigned ? size + 1 : size;
  }

  private boolean keepsCharacters(MysqlType next) {
    return charset.equals(next.charset)
        || (charset.equals("utf8mb3") && next.charset.equals("utf8mb4"));
  }

  /** A character takes from one to four bytes. CHAR drops trailing spaces. */
  private boolean keepsLength(MysqlType next) {
    return switch (next.kind) {
      case CHAR -> kind == TypeKind.CHAR && size <= next.size;
      case VARCHAR -> size <= next.size;
      case TEXT -> (kind == TypeKind.TEXT ? size : 4 * size) <= next.size;
      default -> false;
    };
  }
}
