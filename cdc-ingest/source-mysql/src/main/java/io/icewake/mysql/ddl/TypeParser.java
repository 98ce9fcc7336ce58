package io.icewake.mysql.ddl;

import static java.util.Objects.requireNonNull;

import io.icewake.mysql.types.BinaryLabel;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Reads a column's type, from a statement or from the server's catalog. */
public final class TypeParser {
  private static final Map<String, Long> BYTES_BY_PREFIX =
      Map.of("TINY", 0xFFL, "", 0xFFFFL, "MEDIUM", 0xFFFFFFL, "LONG", 0xFFFFFFFFL);
  private static final int FLOAT_BITS = 24;

  private final String name;
  private final List<TokenCursor> arguments;
  private boolean unsigned;
  private String charset;

  /** Whether the labels are as the server has them, and not as a statement spelt them. */
  private boolean fromCatalog;

  /** Takes the type's name and arguments. Its attributes may come later, among the column's. */
  TypeParser(TokenCursor cursor, String tableCharset) {
    boolean national = cursor.take("NATIONAL");
    String first = cursor.next().keyword();
    cursor.take("PRECISION");
    name = cursor.take("VARYING") ? "VARCHAR" : first;
    arguments = cursor.parentheses();
    unsigned = name.equals("SERIAL");
    charset = national || first.matches("N(VAR)?CHAR") ? "utf8mb3" : tableCharset;
  }

  /** Reads {@code COLUMN_TYPE} and {@code CHARACTER_SET_NAME}; empty if the type is not known. */
  public static Optional<MysqlType> ofCatalog(String type, String charset) {
    try {
      TokenCursor cursor = new TokenCursor(SqlLexer.tokens(type, 0, false));
      TypeParser parser = new TypeParser(cursor, charsetOf(charset));
      parser.fromCatalog = true;
      while (!cursor.isAtEnd()) {
        if (!parser.takeAttribute(cursor)) {
          cursor.next();
        }
      }
      return Optional.of(parser.type(false));
    } catch (UnsupportedDdlException e) {
      return Optional.empty();
    }
  }

  /** The character set that a name of one, or of a collation, stands for. */
  public static String charsetOf(String name) {
    String charset = name.toLowerCase(Locale.ROOT).split("_", 2)[0];
    return charset.equals("utf8") ? "utf8mb3" : charset;
  }

  /** Takes a CHARACTER SET or COLLATE clause, if one comes next, and gives the set it leads to. */
  static Optional<String> takeCharset(TokenCursor cursor, String before) {
    if (!cursor.takeAny("CHARSET", "COLLATE")
        && !cursor.take("CHARACTER", "SET")
        && !cursor.take("CHAR", "SET")) {
      return Optional.empty();
    }
    cursor.take("=");
    String charset = charsetOf(cursor.next().text());
    UnsupportedDdlException.throwIf(charset.equals("default"));
    // Such a collation of MariaDB's serves any Unicode set.
    return Optional.of(charset.startsWith("uca") ? before : charset);
  }

  /** Takes what comes next, if it bears on the type. */
  boolean takeAttribute(TokenCursor cursor) {
    Optional<String> named = takeCharset(cursor, charset);
    if (named.isPresent()) {
      charset = named.get();
    } else if (cursor.takeAny("UNSIGNED", "ZEROFILL")) {
      unsigned = true;
    } else if (cursor.takeAny("ASCII", "UNICODE", "BYTE")) {
      throw new UnsupportedDdlException();
    } else {
      return false;
    }
    return true;
  }

  boolean isSerial() {
    return name.equals("SERIAL");
  }

  MysqlType type(boolean mariadb) {
    return switch (name) {
      case "TINYINT", "INT1", "BOOL", "BOOLEAN" -> number(TypeKind.INTEGER, 1, 0);
      case "SMALLINT", "INT2" -> number(TypeKind.INTEGER, 2, 0);
      case "MEDIUMINT", "INT3", "MIDDLEINT" -> number(TypeKind.INTEGER, 3, 0);
      case "INT", "INTEGER", "INT4" -> number(TypeKind.INTEGER, 4, 0);
      case "BIGINT", "INT8", "SERIAL" -> number(TypeKind.INTEGER, 8, 0);
      case "DECIMAL", "DEC", "NUMERIC", "FIXED" ->
          number(TypeKind.DECIMAL, argument(0, 10), argument(1, 0));
      case "FLOAT", "FLOAT4" -> floating(TypeKind.FLOAT);
      case "DOUBLE", "REAL", "FLOAT8" -> floating(TypeKind.DOUBLE);
      case "BIT" -> MysqlType.of(TypeKind.BIT, argument(0, 1), 0);
      case "YEAR" -> {
        UnsupportedDdlException.throwIf(argument(0, 4) != 4);
        yield MysqlType.of(TypeKind.YEAR, 0, 0);
      }
      case "DATETIME", "TIMESTAMP", "TIME" ->
          MysqlType.of(TypeKind.valueOf(name), 0, argument(0, 0));
      case "DATE", "VECTOR", "UUID", "INET4", "INET6" -> MysqlType.of(TypeKind.valueOf(name), 0, 0);
      case "CHAR", "CHARACTER", "NCHAR" -> text(TypeKind.CHAR, argument(0, 1));
      case "VARCHAR", "NVARCHAR" -> text(TypeKind.VARCHAR, argument(0, 0));
      case "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT" -> text(TypeKind.TEXT, largeSize());
      case "BINARY", "VARBINARY" -> MysqlType.of(TypeKind.valueOf(name), argument(0, 1), 0);
      case "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB" ->
          MysqlType.of(TypeKind.VARBINARY, largeSize(), 0);
      case "ENUM", "SET" ->
          MysqlType.of(TypeKind.valueOf(name), 0, 0)
              .withLabels(arguments.stream().map(this::label).toList());
      case "JSON" ->
          mariadb
              ? new MysqlType(TypeKind.TEXT, 0xFFFFFFFFL, 0, false, "utf8mb4", List.of())
              : MysqlType.of(TypeKind.JSON, 0, 0);
      default -> {
        if (!name.matches("GEOMETRY|GEOM(ETRY)?COLLECTION|(MULTI)?(POINT|LINESTRING|POLYGON)")) {
          throw new UnsupportedDdlException();
        }
        yield MysqlType.of(TypeKind.GEOMETRY, 0, 0);
      }
    };
  }

  private MysqlType number(TypeKind kind, int size, int scale) {
    return new MysqlType(kind, size, scale, unsigned, "", List.of());
  }

  private MysqlType floating(TypeKind kind) {
    return arguments.size() == 1
        ? number(argument(0, 0) > FLOAT_BITS ? TypeKind.DOUBLE : kind, 0, 0)
        : number(kind, argument(0, 0), argument(1, 0));
  }

  private MysqlType text(TypeKind kind, long size) {
    return charset.equals("binary")
        ? MysqlType.of(kind == TypeKind.CHAR ? TypeKind.BINARY : TypeKind.VARBINARY, size, 0)
        : new MysqlType(kind, size, 0, false, charset, List.of());
  }

  /** With a length, the server picks the type itself. */
  private long largeSize() {
    UnsupportedDdlException.throwIf(!arguments.isEmpty());
    return requireNonNull(BYTES_BY_PREFIX.get(name.substring(0, name.length() - "TEXT".length())));
  }

  private int argument(int index, int otherwise) {
    if (index >= arguments.size()) {
      return otherwise;
    }
    String digits = arguments.get(index).keyword();
    if (!digits.matches("\\d{1,9}")) {
      throw new UnsupportedDdlException();
    }
    return Integer.parseInt(digits);
  }

  private String label(TokenCursor cursor) {
    boolean hex = fromCatalog && cursor.take("X");
    SqlToken token = cursor.next();
    UnsupportedDdlException.throwIf(token.form() != SqlToken.Form.STRING || !cursor.isAtEnd());
    String text = token.text();
    if (fromCatalog) {
      return hex ? BinaryLabel.of(HexFormat.of().parseHex(text)) : text;
    }
    // The server puts a question mark for a character that the column's character set lacks.
    int greatest =
        switch (charset) {
          case "utf8mb4" -> Character.MAX_CODE_POINT;
          case "utf8mb3" -> 0xFFFF;
          case "latin1" -> 0xFF;
          default -> 0x7F;
        };
    UnsupportedDdlException.throwIf(text.codePoints().anyMatch(letter -> letter > greatest));
    return charset.equals("binary") ? text : text.replaceFirst(" +\\z", "");
  }
}
