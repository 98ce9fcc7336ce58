package io.icewake.mysql.ddl;

import java.util.List;
import java.util.Locale;

/**
 * A piece of a statement.
 *
 * @param text unquoted
 * @param inside what a pair of parentheses holds
 */
public record SqlToken(Form form, String text, List<SqlToken> inside) {
  /** The forms of token. */
  public enum Form {
    /** A keyword, a number, or a name without quotes. */
    WORD,
    QUOTED_NAME,
    STRING,
    SYMBOL,
    PARENTHESES
  }

  /** A keyword in upper case or a symbol; for anything quoted, empty. */
  String keyword() {
    return form == Form.WORD || form == Form.SYMBOL ? text.toUpperCase(Locale.ROOT) : "";
  }

  boolean mayBeName() {
    return form == Form.WORD || form == Form.QUOTED_NAME;
  }
}
