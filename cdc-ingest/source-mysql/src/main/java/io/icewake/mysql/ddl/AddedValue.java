package io.icewake.mysql.ddl;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.mysql.ddl.DdlLiteral.Kind;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a column that has just been added holds in the table's old rows. Each conversion takes only
 * the constants that the column holds whole or merely rounds, since what becomes of the others
 * depends on the server's release and on how it altered the table.
 *
 * @param value in its Iceberg form
 */
record AddedValue(@Nullable Object value) {
  static final AddedValue NULL = new AddedValue(null);

  /** The digits that survive a conversion to a double and back. */
  private static final int DOUBLE_DIGITS = 15;

  private static final String JSON_SCALAR =
      "(?:null|true|false|0|-?[1-9]\\d{0,17}|\"[ !#-\\[\\]-~]{0,200}\")";

  /** JSON as MySQL prints it. It would sort an object's keys. */
  private static final Pattern PRINTED_JSON =
      Pattern.compile(
          "%1$s|\\[(%1$s(, %1$s){0,50})?]|\\{(\"\\w+\": %1$s)?}".formatted(JSON_SCALAR));

  /** For a NOT NULL column that has no default. */
  static Optional<AddedValue> implicit(MysqlType type) {
    MysqlConverter column = MysqlConverter.of(type);
    return switch (type.kind()) {
      case DATE, DATETIME, TIMESTAMP -> Optional.of(NULL);
      case GEOMETRY, VECTOR -> Optional.empty();
      case INTEGER, YEAR -> exactly(column.integer(0));
      case DECIMAL -> exactly(column.decimal(BigDecimal.ZERO));
      case FLOAT -> exactly(0f);
      case DOUBLE -> exactly(0d);
      case TIME -> exactly(MysqlConverter.time(0, type.scale()));
      case ENUM -> exactly(column.labelled(1));
      case JSON -> exactly("null");
      case CHAR, VARCHAR, TEXT, SET -> exactly("");
      case BIT, BINARY, VARBINARY, UUID, INET4, INET6 -> exactly(column.bytes(new byte[0], 0, 0));
    };
  }

  /** Takes what follows DEFAULT. */
  static Optional<AddedValue> take(
      TokenCursor cursor,
      MysqlType type,
      boolean nullable,
      SessionSettings session,
      boolean mariadb) {
    boolean isExpression = cursor.isAt(SqlToken.Form.PARENTHESES);
    TokenCursor operand = isExpression ? new TokenCursor(cursor.next().inside()) : cursor;
    while (operand.isAt(SqlToken.Form.PARENTHESES) && operand.rest().size() == 1) {
      operand = new TokenCursor(operand.next().inside());
    }
    boolean holdsJson = type.kind() == TypeKind.JSON || type.kind() == TypeKind.TEXT;
    Optional<DdlLiteral> literal = holdsJson ? emptyJson(operand) : Optional.empty();
    if (literal.isEmpty()) {
      literal = DdlLiteral.take(operand, session, mariadb);
    }
    boolean whole = isExpression ? operand.isAtEnd() : !cursor.isAt(SqlToken.Form.SYMBOL);
    return literal
        .filter(one -> whole && (!isExpression || survivesPrinting(one)))
        .filter(one -> nullable || one.kind() != Kind.NULL)
        .flatMap(one -> convert(one, type, session, mariadb, isExpression));
  }

  private static Optional<DdlLiteral> emptyJson(TokenCursor cursor) {
    List<SqlToken> call = cursor.rest();
    String function = cursor.keyword();
    if (!function.matches("JSON_(ARRAY|OBJECT)")
        || call.size() < 2
        || !call.get(1).inside().isEmpty()) {
      return Optional.empty();
    }
    cursor.next();
    cursor.next();
    return Optional.of(new DdlLiteral(Kind.STRING, function.endsWith("Y") ? "[]" : "{}"));
  }

  /** The server stores an expression as text, and reads that again under another SQL mode. */
  private static boolean survivesPrinting(DdlLiteral literal) {
    return literal.text().chars().allMatch(letter -> letter >= ' ' && letter != '\\');
  }

  private static Optional<AddedValue> convert(
      DdlLiteral literal,
      MysqlType type,
      SessionSettings session,
      boolean mariadb,
      boolean isExpression) {
    TemporalLiterals times = new TemporalLiterals(session, mariadb);
    boolean isDate = type.kind().name().matches("DATE.*|TIMESTAMP");
    if (literal.kind() == Kind.NULL || (isDate && TemporalLiterals.isZeroDate(literal))) {
      return Optional.of(NULL);
    }
    Optional<?> value =
        switch (type.kind()) {
          case INTEGER, YEAR, BIT -> integer(literal, type);
          case DECIMAL -> decimal(literal, type);
          case FLOAT, DOUBLE -> floating(literal, type);
          case DATE, DATETIME, TIMESTAMP ->
              TemporalLiterals.moment(literal).flatMap(moment -> times.stored(moment, type));
          case TIME -> times.time(literal, type.scale());
          case CHAR, VARCHAR, TEXT -> text(literal, type);
          case BINARY, VARBINARY -> bytes(literal, type, session);
          case ENUM, SET -> labels(literal, type, session.strict(), isExpression);
          case JSON -> string(literal).filter(PRINTED_JSON.asMatchPredicate());
          case UUID -> string(literal).flatMap(AddedValue::uuid);
          case GEOMETRY, VECTOR, INET4, INET6 -> Optional.empty();
        };
    return value.map(AddedValue::new);
  }

  private static Optional<Object> integer(DdlLiteral literal, MysqlType type) {
    MysqlConverter column = MysqlConverter.of(type);
    BigInteger value = rounded(literal, 0).map(BigDecimal::toBigInteger).orElse(null);
    if (value == null) {
      return Optional.empty();
    }
    boolean isString = literal.kind() == Kind.STRING;
    boolean fits =
        switch (type.kind()) {
          // Other numbers, and the string '0', stand for years of two digits.
          case YEAR ->
              literal.text().matches("19(?!00)\\d\\d|20\\d\\d|0000" + (isString ? "" : "|0"))
                  && !literal.isBinary();
          case BIT ->
              !isString
                  && literal.text().matches("\\p{XDigit}+")
                  && literal.kind() != Kind.APPROXIMATE
                  && value.bitLength() <= type.size();
          default ->
              type.unsigned()
                  ? value.signum() >= 0 && value.bitLength() <= 8 * type.size()
                  : value.bitLength() < 8 * type.size();
        };
    long bits = value.longValue();
    return Optional.of(type.kind() == TypeKind.BIT ? column.bits(bits) : column.integer(bits))
        .filter(any -> fits);
  }

  private static Optional<Object> decimal(DdlLiteral literal, MysqlType type) {
    return rounded(literal, type.scale())
        .filter(value -> value.precision() <= type.size())
        .filter(value -> value.signum() >= 0 || !type.unsigned())
        .map(MysqlConverter.of(type)::decimal);
  }

  /** A number with an exponent is a double, which the server rounds in other ways. */
  private static Optional<BigDecimal> rounded(DdlLiteral literal, int scale) {
    boolean approximate = !literal.isBinary() && literal.text().contains("E");
    return literal
        .number()
        .map(BigDecimal::stripTrailingZeros)
        .filter(
            value ->
                !approximate
                    || (value.scale() <= scale
                        && value.precision() - Math.min(0, value.scale()) <= DOUBLE_DIGITS))
        .map(value -> value.setScale(scale, RoundingMode.HALF_UP));
  }

  private static Optional<Object> floating(DdlLiteral literal, MysqlType type) {
    double value = literal.number().map(one -> Double.valueOf(one.toString())).orElse(Double.NaN);
    double limit = type.kind() == TypeKind.FLOAT ? Float.MAX_VALUE : Double.MAX_VALUE;
    if (type.size() > 0) {
      // As Field_real::truncate does for FLOAT(M,D).
      double unit = Double.parseDouble("1e" + type.scale());
      value = Math.floor(value) + Math.rint((value - Math.floor(value)) * unit) / unit;
      limit = Math.min(limit, Math.pow(10, (int) type.size() - type.scale()) - 1 / unit);
    }
    boolean negative = literal.text().startsWith("-");
    boolean tiny = Math.abs(value) < Float.MIN_NORMAL && (negative || value != 0);
    if (Math.abs(value) <= limit && !tiny && !(negative && type.unsigned())) {
      return Optional.of(type.kind() == TypeKind.FLOAT ? (Object) (float) value : (Object) value);
    }
    return Optional.empty();
  }

  private static Optional<String> text(DdlLiteral literal, MysqlType type) {
    Optional<String> given = string(literal).or(() -> printedNumber(literal));
    if (literal.isBinary() && type.charset().startsWith("utf8")) {
      given = Optional.of(new String(HexFormat.of().parseHex(literal.text()), UTF_8));
    }
    // The size of a TEXT is in bytes.
    long longest = type.kind() == TypeKind.TEXT ? type.size() / 4 : type.size();
    return given
        .filter(text -> DdlLiteral.holds(type.charset(), text))
        .filter(text -> text.codePointCount(0, text.length()) <= longest)
        .map(text -> type.kind() == TypeKind.CHAR ? text.replaceFirst(" +\\z", "") : text);
  }

  private static Optional<Object> bytes(
      DdlLiteral literal, MysqlType type, SessionSettings session) {
    Optional<byte[]> given =
        literal.isBinary()
            ? Optional.of(HexFormat.of().parseHex(literal.text()))
            : string(literal)
                .or(() -> printedNumber(literal))
                .filter(text -> session.charset().startsWith("utf8") || isAscii(text))
                .map(text -> text.getBytes(UTF_8));
    return given
        .filter(bytes -> bytes.length <= type.size())
        .map(bytes -> MysqlConverter.of(type).bytes(bytes, 0, bytes.length));
  }

  /**
   * The server takes the first label that equals the constant in the column's collation, which is
   * not known. Only a strict mode refuses equal labels, and only a default that is no expression is
   * refused if it has no label.
   */
  private static Optional<Object> labels(
      DdlLiteral literal, MysqlType type, boolean strict, boolean isExpression) {
    boolean isSet = type.kind() == TypeKind.SET;
    String text = literal.text();
    if (literal.kind() != Kind.STRING || text.endsWith(" ")) {
      return Optional.empty();
    } else if (isSet && text.isEmpty()) {
      return Optional.of("");
    }
    List<String> labels = type.labels();
    long number = 0;
    for (String member : isSet ? text.split(",", -1) : new String[] {text}) {
      List<String> alike = labels.stream().filter(label -> mayEqual(label, member)).toList();
      boolean spelt = labels.contains(member);
      int index = -1;
      if (spelt && strict) {
        index = labels.indexOf(member);
      } else if (alike.size() == 1
          && (spelt || (!isExpression && alike.get(0).equalsIgnoreCase(member)))) {
        index = labels.indexOf(alike.get(0));
      }
      if (index < 0) {
        return Optional.empty();
      }
      number |= isSet ? 1L << index : index + 1;
    }
    return Optional.of(MysqlConverter.of(type).labelled(number));
  }

  /**
   * Some collations pass over signs or doubled letters, or take I, J and Y or U, V and W as one.
   */
  private static boolean mayEqual(String one, String other) {
    UnaryOperator<String> outline =
        text ->
            text.toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9]", "")
                .replaceAll("[jy]", "i")
                .replaceAll("[vw]", "u")
                .replaceAll("([a-z]{1,3})\\1", "$1")
                .replaceAll("([a-z])\\1+", "$1");
    return !isAscii(one) || !isAscii(other) || outline.apply(one).equals(outline.apply(other));
  }

  private static Optional<String> uuid(String text) {
    String digits = text.replace("-", "").toLowerCase(Locale.ROOT);
    return Optional.of(digits.replaceFirst("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"))
        .filter(any -> digits.matches("\\p{XDigit}{32}"));
  }

  private static Optional<String> string(DdlLiteral literal) {
    return literal.kind() == Kind.STRING ? Optional.of(literal.text()) : Optional.empty();
  }

  /** A number that the server prints as the statement spelt it. */
  private static Optional<String> printedNumber(DdlLiteral literal) {
    return literal
        .number()
        .map(BigDecimal::toPlainString)
        .filter(text -> literal.kind() == Kind.EXACT && text.equals(literal.text()));
  }

  private static boolean isAscii(String text) {
    return DdlLiteral.holds("ascii", text);
  }

  private static Optional<AddedValue> exactly(Object value) {
    return Optional.of(new AddedValue(value));
  }
}
