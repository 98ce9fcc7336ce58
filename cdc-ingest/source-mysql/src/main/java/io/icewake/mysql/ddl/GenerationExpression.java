package io.icewake.mysql.ddl;

import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Tells whether a generated column's value depends on the session that computes it: on its time
 * zone, SQL mode, locale or clock. A function counts as depending on it unless it is listed here.
 */
public final class GenerationExpression {
  private static final Pattern PURE =
      Pattern.compile(
          """
          AND|OR|XOR|NOT|IN|IS|LIKE|REGEXP|RLIKE|BETWEEN|CASE|WHEN|THEN|ELSE|DIV|MOD|INTERVAL|FROM|OF
          |BOTH|LEADING|TRAILING|ESCAPE|ROW|IF|IFNULL|ISNULL|NULLIF|COALESCE|NVL2?|GREATEST|LEAST
          |CAST|CONVERT|BINARY|N?CHAR|DECIMAL|DOUBLE|FLOAT|DATETIME
          |ABS|A?(COS|SIN|TAN)|ATAN2|COT|CEIL(ING)?|FLOOR|ROUND|TRUNCATE|SIGN|SQRT|EXP|POW(ER)?|PI
          |LN|LOG(2|10)?|DEGREES|RADIANS|CONV|BIN|OCT|BIT_COUNT
          |ASCII|ORD|CHR|(BIT_|CHAR_|CHARACTER_|OCTET_|UNCOMPRESSED_)?LENGTH|CONCAT(_WS)?|ELT|FIELD
          |FIND_IN_SET|(EXPORT|MAKE)_SET|S?FORMAT|(UN)?HEX|(TO|FROM)_BASE64|INSERT|INSTR|LOCATE|POSITION
          |LOWER|UPPER|[LU]CASE|LEFT|RIGHT|MID|SUBSTR(ING(_INDEX)?)?|[LR]PAD|[LR]?TRIM|QUOTE|REPEAT
          |REPLACE|REVERSE|SOUNDEX|SPACE|STRCMP|REGEXP_\\w+|NATURAL_SORT_KEY|WEIGHT_STRING|EXTRACTVALUE
          |UPDATEXML|MD5|SHA[12]?|CRC32C?|(UN)?COMPRESS|INET6?_(ATON|NTOA)|IS_IPV[46]\\w*|IS_UUID
          |UUID_TO_BIN|BIN_TO_UUID|JSON_\\w+|COLUMN_\\w+|VEC_\\w+|VECTOR_\\w+|STRING_TO_VECTOR
          |ST_\\w+|MBR\\w+|(MULTI)?(POINT|LINESTRING|POLYGON)|GEOM(ETRY)?COLLECTION
          |DATE|TIME|TIMESTAMP(ADD|DIFF)?|YEAR|QUARTER|MONTH|DAY(OF(MONTH|WEEK|YEAR))?|HOUR|MINUTE
          |(MICRO)?SECOND|WEEKDAY|WEEKOFYEAR|YEARWEEK|(ADD|SUB|MAKE)(DATE|TIME)|DATE_(ADD|SUB)
          |(DATE|TIME)DIFF|(TO|FROM)_DAYS|TO_SECONDS|LAST_DAY|PERIOD_(ADD|DIFF)|SEC_TO_TIME|TIME_TO_SEC
          |TIME_FORMAT|STR_TO_DATE|CONVERT_TZ
          """,
          Pattern.COMMENTS);
  private static final Set<TypeKind> COLLATED =
      Set.of(TypeKind.CHAR, TypeKind.VARCHAR, TypeKind.TEXT, TypeKind.ENUM, TypeKind.SET);
  private static final Pattern NAMES_DAY_OR_MONTH = Pattern.compile("%[MWab]");
  private static final Pattern EXACT_DIVISOR = Pattern.compile("10{0,4}(\\.0*)?");

  /** The digits that a quotient has by the default {@code div_precision_increment}. */
  private static final int QUOTIENT_DIGITS = 4;

  private final MysqlType result;
  private final List<ColumnDefinition> columns;

  private GenerationExpression(MysqlType result, List<ColumnDefinition> columns) {
    this.result = result;
    this.columns = columns;
  }

  /**
   * Classifies a column by its {@code GENERATION_EXPRESSION} in the catalog.
   *
   * @param columns the table's, of which the generated ones before this are classified
   */
  public static GenerationKind classify(
      String expression,
      boolean virtual,
      MysqlType result,
      List<ColumnDefinition> columns,
      boolean mariadb) {
    if (expression.equals("ROW START") || expression.equals("ROW END")) {
      return GenerationKind.valueOf(expression.replace(' ', '_'));
    }

    // MySQL escapes the whole expression once more, as if it were a string.
    String sql = mariadb ? expression : expression.replaceAll("(?s)\\\\(.)", "$1");
    List<SqlToken> tokens = SqlLexer.tokens(sql, 0, mariadb);
    GenerationExpression reading = new GenerationExpression(result, columns);
    // An ALTER TABLE can change an input's collation, or on MariaDB replace any input, and yet keep
    // the stored values until the next rebuild.
    boolean mayBeStale =
        !virtual
            && (mariadb
                || new TokenCursor(tokens).mentions(token -> reading.hasKind(token, COLLATED)));
    if (!tokens.isEmpty()
        && !mayBeStale
        && result.kind() != TypeKind.TIMESTAMP
        && reading.isPure(tokens, "")) {
      return GenerationKind.DETERMINISTIC;
    }
    return virtual ? GenerationKind.SESSION_VIRTUAL : GenerationKind.UNSTABLE_STORED;
  }

  /** Takes the tokens of one level of parentheses, and the word before those. */
  private boolean isPure(List<SqlToken> tokens, String function) {
    for (int i = 0; i < tokens.size(); i++) {
      SqlToken token = tokens.get(i);
      TokenCursor after = new TokenCursor(tokens.subList(i + 1, tokens.size()));
      boolean pure;
      if (token.form() == SqlToken.Form.PARENTHESES) {
        boolean called = i > 0 && tokens.get(i - 1).mayBeName();
        String name = called ? tokens.get(i - 1).keyword() : "";
        pure = (!called || isPureCall(name, token.inside())) && isPure(token.inside(), name);
      } else if (token.keyword().equals("/")) {
        pure = isPureDivision(tokens, after);
      } else {
        String onlyArgumentOf = tokens.size() == 1 ? function : "";
        pure =
            !token.keyword().equals("@")
                && column(token)
                    .map(input -> isPureInput(input, onlyArgumentOf, after))
                    .orElse(true);
      }
      if (!pure) {
        return false;
      }
    }
    return true;
  }

  private boolean isPureCall(String function, List<SqlToken> inside) {
    List<TokenCursor> arguments = new TokenCursor(inside).splitAtCommas();
    return switch (function) {
      case "WEEK" -> arguments.size() == 2;
      case "EXTRACT" -> !arguments.get(0).take("WEEK");
      case "UNIX_TIMESTAMP" ->
          inside.size() == 1 && hasKind(inside.get(0), Set.of(TypeKind.TIMESTAMP));
      case "DATE_FORMAT" ->
          arguments.size() != 2
              || !arguments
                  .get(1)
                  .mentions(
                      token ->
                          column(token).isPresent()
                              || NAMES_DAY_OR_MONTH.matcher(token.text()).find());
      default -> PURE.matcher(function).matches();
    };
  }

  private boolean isPureDivision(List<SqlToken> level, TokenCursor divisor) {
    return result.kind() == TypeKind.INTEGER
        || (result.kind() == TypeKind.DECIMAL && result.scale() <= QUOTIENT_DIGITS)
        || EXACT_DIVISOR.matcher(divisor.keyword()).matches()
        || new TokenCursor(level)
            .mentions(token -> hasKind(token, Set.of(TypeKind.FLOAT, TypeKind.DOUBLE)));
  }

  private boolean isPureInput(ColumnDefinition input, String onlyArgumentOf, TokenCursor after) {
    if (input.generation() == GenerationKind.SESSION_VIRTUAL) {
      return false;
    }
    if (onlyArgumentOf.equals("ISNULL")
        || after.take("IS", "NULL")
        || after.take("IS", "NOT", "NULL")) {
      return true;
    }
    // The SQL mode says whether a fraction of a second is rounded or cut, and whether CHAR is
    // padded.
    boolean losesDigits =
        (result.kind() == TypeKind.DATETIME || result.kind() == TypeKind.TIME)
            && result.scale() < input.type().scale();
    return switch (input.type().kind()) {
      case TIMESTAMP -> onlyArgumentOf.equals("UNIX_TIMESTAMP");
      case DATETIME, TIME -> !losesDigits;
      case CHAR -> onlyArgumentOf.equals("TRIM") || onlyArgumentOf.equals("RTRIM");
      default -> true;
    };
  }

  private boolean hasKind(SqlToken token, Set<TypeKind> kinds) {
    return column(token).filter(field -> kinds.contains(field.type().kind())).isPresent();
  }

  private Optional<ColumnDefinition> column(SqlToken token) {
    return columns.stream()
        .filter(
            field ->
                token.form() == SqlToken.Form.QUOTED_NAME
                    && field.name().equalsIgnoreCase(token.text()))
        .findFirst();
  }
}
