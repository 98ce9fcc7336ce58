package io.icewake.mysql.ddl;

import static java.util.Objects.requireNonNull;

import io.icewake.mysql.types.BinaryLabel;
import io.icewake.mysql.types.ColumnType;
import io.icewake.mysql.types.Kind;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Reads a column's type, from a statement or from the server's catalog. */
public final class TypeSyntax {
  private static final Map<String, Long> BYTES_BY_PREFIX =
      Map.of("TINY", 0xFFL, "", 0xFFFFL, "MEDIUM", 0xFFFFFFL, "LONG", 0xFFFFFFFFL);
  private static final int FLOAT_BITS = 24;

  private final String name;
  private final List<Words> arguments;
  private boolean unsigned;
  private String charset;

  /** Whether the labels are as the server has them, and not as a statement spelt them. */
  private boolean fromCatalog;

  /** Takes the type's name and arguments. Its attributes may come later, among the column's. */
  TypeSyntax(Words words, String tableCharset) {
    boolean national = words.take("NATIONAL");
    String first = words.next().keyword();
    words.take("PRECISION");
    name = words.take("VARYING") ? "VARCHAR" : first;
    arguments = words.parentheses();
    unsigned = name.equals("SERIAL");
    charset = national || first.matches("N(VAR)?CHAR") ? "utf8mb3" : tableCharset;
  }

  /** Reads {@code COLUMN_TYPE} and {@code CHARACTER_SET_NAME}; empty if the type is not known. */
  public static Optional<ColumnType> ofCatalog(String type, String charset) {
    try {
      Words words = new Words(Lexer.tokens(type, 0, false));
      TypeSyntax syntax = new TypeSyntax(words, charsetOf(charset));
      syntax.fromCatalog = true;
      while (!words.isAtEnd()) {
        if (!syntax.takeAttribute(words)) {
          words.next();
        }
      }
      return Optional.of(syntax.type(false));
    } catch (Unfollowable e) {
      return Optional.empty();
    }
  }

  /** The character set that a name of one, or of a collation, stands for. */
  public static String charsetOf(String name) {
    String charset = name.toLowerCase(Locale.ROOT).split("_", 2)[0];
    return charset.equals("utf8") ? "utf8mb3" : charset;
  }

  /** Takes a CHARACTER SET or COLLATE clause, if one comes next, and gives the set it leads to. */
  static Optional<String> takeCharset(Words words, String before) {
    if (!words.takeAny("CHARSET", "COLLATE")
        && !words.take("CHARACTER", "SET")
        && !words.take("CHAR", "SET")) {
      return Optional.empty();
    }
    words.take("=");
    String charset = charsetOf(words.next().text());
    if (charset.equals("default")) {
      throw new Unfollowable();
    }
    // Such a collation of MariaDB's serves any Unicode set.
    return Optional.of(charset.startsWith("uca") ? before : charset);
  }

  /** Takes what comes next, if it bears on the type. */
  boolean takeAttribute(Words words) {
    Optional<String> named = takeCharset(words, charset);
    if (named.isPresent()) {
      charset = named.get();
    } else if (words.takeAny("UNSIGNED", "ZEROFILL")) {
      unsigned = true;
    } else if (words.takeAny("ASCII", "UNICODE", "BYTE")) {
      throw new Unfollowable();
    } else {
      return false;
    }
    return true;
  }

  boolean isSerial() {
    return name.equals("SERIAL");
  }

  ColumnType type(boolean mariadb) {
    return switch (name) {
      case "TINYINT", "INT1", "BOOL", "BOOLEAN" -> number(Kind.INTEGER, 1, 0);
      case "SMALLINT", "INT2" -> number(Kind.INTEGER, 2, 0);
      case "MEDIUMINT", "INT3", "MIDDLEINT" -> number(Kind.INTEGER, 3, 0);
      case "INT", "INTEGER", "INT4" -> number(Kind.INTEGER, 4, 0);
      case "BIGINT", "INT8", "SERIAL" -> number(Kind.INTEGER, 8, 0);
      case "DECIMAL", "DEC", "NUMERIC", "FIXED" ->
          number(Kind.DECIMAL, argument(0, 10), argument(1, 0));
      case "FLOAT", "FLOAT4" -> floating(Kind.FLOAT);
      case "DOUBLE", "REAL", "FLOAT8" -> floating(Kind.DOUBLE);
      case "BIT" -> plain(Kind.BIT, argument(0, 1), 0);
      case "YEAR" -> {
        if (argument(0, 4) != 4) {
          throw new Unfollowable();
        }
        yield plain(Kind.YEAR, 0, 0);
      }
      case "DATETIME", "TIMESTAMP", "TIME" -> plain(Kind.valueOf(name), 0, argument(0, 0));
      case "DATE", "VECTOR", "UUID", "INET4", "INET6" -> plain(Kind.valueOf(name), 0, 0);
      case "CHAR", "CHARACTER", "NCHAR" -> text(Kind.CHAR, argument(0, 1));
      case "VARCHAR", "NVARCHAR" -> text(Kind.VARCHAR, argument(0, 0));
      case "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT" -> text(Kind.TEXT, largeSize());
      case "BINARY", "VARBINARY" -> plain(Kind.valueOf(name), argument(0, 1), 0);
      case "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB" -> plain(Kind.VARBINARY, largeSize(), 0);
      case "ENUM", "SET" ->
          plain(Kind.valueOf(name), 0, 0).withLabels(arguments.stream().map(this::label).toList());
      case "JSON" ->
          mariadb
              ? new ColumnType(Kind.TEXT, 0xFFFFFFFFL, 0, false, "utf8mb4", List.of())
              : plain(Kind.JSON, 0, 0);
      default -> {
        if (!name.matches("GEOMETRY|GEOM(ETRY)?COLLECTION|(MULTI)?(POINT|LINESTRING|POLYGON)")) {
          throw new Unfollowable();
        }
        yield plain(Kind.GEOMETRY, 0, 0);
      }
    };
  }

  private ColumnType number(Kind kind, int size, int scale) {
    return new ColumnType(kind, size, scale, unsigned, "", List.of());
  }

  private ColumnType floating(Kind kind) {
    return arguments.size() == 1
        ? number(argument(0, 0) > FLOAT_BITS ? Kind.DOUBLE : kind, 0, 0)
        : number(kind, argument(0, 0), argument(1, 0));
  }

  private ColumnType text(Kind kind, long size) {
    return charset.equals("binary")
        ? plain(kind == Kind.CHAR ? Kind.BINARY : Kind.VARBINARY, size, 0)
        : new ColumnType(kind, size, 0, false, charset, List.of());
  }

  private static ColumnType plain(Kind kind, long size, int scale) {
    return new ColumnType(kind, size, scale, false, "", List.of());
  }

  /** With a length, the server picks the type itself. */
  private long largeSize() {
    if (!arguments.isEmpty()) {
      throw new Unfollowable();
    }
    return requireNonNull(BYTES_BY_PREFIX.get(name.substring(0, name.length() - "TEXT".length())));
  }

  private int argument(int index, int otherwise) {
    if (index >= arguments.size()) {
      return otherwise;
    }
    String digits = arguments.get(index).keyword();
    if (!digits.matches("\\d{1,9}")) {
      throw new Unfollowable();
    }
    return Integer.parseInt(digits);
  }

  private String label(Words words) {
    boolean hex = fromCatalog && words.take("X");
    Token token = words.next();
    if (token.form() != Token.Form.STRING || !words.isAtEnd()) {
      throw new Unfollowable();
    }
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
    if (text.codePoints().anyMatch(letter -> letter > greatest)) {
      throw new Unfollowable();
    }
    return charset.equals("binary") ? text : text.replaceFirst(" +\\z", "");
  }
}
