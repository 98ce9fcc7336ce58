package io.icewake.mysql.ddl;

import io.icewake.mysql.ddl.SqlToken.Form;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;

/**
 * A constant in a statement, before it is given a column's type.
 *
 * @param text a number with its sign, a string without quotes, or the hexadecimal digits of bytes
 */
record DdlLiteral(Kind kind, String text) {
  static final DdlLiteral NULL = new DdlLiteral(Kind.NULL, "");

  private static final Pattern NUMBER =
      Pattern.compile("-?(\\d{1,65}(\\.\\d{0,30})?|\\.\\d{1,30})(E[-+]?\\d{1,3})?");
  private static final Pattern INTRODUCER =
      Pattern.compile("N|_(UTF8(MB[34])?|BINARY|LATIN1|ASCII)");

  /** The kinds of constant. */
  enum Kind {
    NULL,
    /** An integer or a decimal. TRUE is 1, and FALSE is 0. */
    EXACT,
    /** A number with an exponent. */
    APPROXIMATE,
    STRING,
    /** A string after DATE, TIME or TIMESTAMP. */
    TEMPORAL,
    /** Bytes that are a number where one is wanted. */
    BITS,
    /** MariaDB's {@code x'31'}, which is a string wherever it stands. */
    BYTES
  }

  /** Takes a constant. It is empty for anything else, of which it may have taken a part. */
  static Optional<DdlLiteral> take(TokenCursor cursor, SessionSettings session, boolean mariadb) {
    String word = cursor.keyword();
    if (cursor.takeAny("TRUE", "FALSE")) {
      return Optional.of(new DdlLiteral(Kind.EXACT, word.equals("TRUE") ? "1" : "0"));
    } else if (cursor.take("NULL")) {
      return Optional.of(NULL);
    } else if (word.matches("0X\\p{XDigit}+|0B[01]+")) {
      cursor.next();
      return Optional.of(bits(Kind.BITS, word.substring(2), word.startsWith("0X")));
    } else if (word.matches("[-+.]|\\d.*")) {
      return number(cursor);
    }
    if (word.matches("[XB]|DATE|TIME(STAMP)?") || INTRODUCER.matcher(word).matches()) {
      cursor.next();
    }
    if (!cursor.isAt(Form.STRING)) {
      return Optional.empty();
    }
    StringBuilder text = new StringBuilder(cursor.next().text());
    if (word.matches("[XB]")) {
      boolean hex = word.equals("X");
      return Optional.of(bits(hex && mariadb ? Kind.BYTES : Kind.BITS, text.toString(), hex));
    }
    // Only ASCII is safe in a row of strings, and on MariaDB after the name of a character set.
    boolean plain = word.isEmpty() || (word.equals("_UTF8MB4") && !mariadb);
    while (cursor.isAt(Form.STRING)) {
      plain = false;
      text.append(cursor.next().text());
    }
    boolean introduced = !word.isEmpty();
    Kind kind = word.matches("DATE|TIME.*") ? Kind.TEMPORAL : Kind.STRING;
    String sentIn = session.charset();
    boolean keepsText = plain && (!introduced || sentIn.equals("utf8mb4"));
    return session.keepsStrings(mariadb && text.isEmpty())
            && holds(keepsText ? sentIn : "ascii", text.toString())
        ? Optional.of(new DdlLiteral(kind, text.toString()))
        : Optional.empty();
  }

  /** Whether a character set is certain to have each character of a text. */
  static boolean holds(String charset, String text) {
    IntPredicate has =
        switch (charset) {
          case "utf8mb4", "utf16", "utf16le", "utf32" -> letter -> true;
          case "utf8mb3", "ucs2" -> Character::isBmpCodePoint;
          case "latin1" -> letter -> letter < 0x80 || (letter >= 0xA0 && letter <= 0xFF);
          case "swe7", "sjis" -> letter -> letter < '@';
          default -> letter -> letter < 0x80;
        };
    // The replacement character may stand for bytes that were no text.
    return text.codePoints().allMatch(has.and(letter -> letter != 0xFFFD));
  }

  boolean isBinary() {
    return kind == Kind.BITS || kind == Kind.BYTES;
  }

  /** Its value, if it is a number or a string that holds nothing else. */
  Optional<BigDecimal> number() {
    if (kind == Kind.BITS) {
      // MySQL reads the highest of 64 bits as a sign in some places.
      return Optional.of(new BigInteger("0" + text, 16))
          .filter(bits -> !text.isEmpty() && text.length() <= 16 && bits.bitLength() < Long.SIZE)
          .map(BigDecimal::new);
    }
    boolean numeric = kind == Kind.EXACT || kind == Kind.APPROXIMATE || kind == Kind.STRING;
    return numeric && NUMBER.matcher(text).matches()
        ? Optional.of(new BigDecimal(text))
        : Optional.empty();
  }

  /** The lexer splits a number at its point and at each sign. */
  private static Optional<DdlLiteral> number(TokenCursor cursor) {
    StringBuilder text = new StringBuilder(cursor.take("-") ? "-" : "");
    cursor.take("+");
    while (cursor.keyword().matches("\\.|\\d+(E\\d*)?")
        || (cursor.keyword().matches("[-+]") && text.toString().endsWith("E"))) {
      text.append(cursor.next().keyword());
    }
    Kind kind = text.indexOf("E") < 0 ? Kind.EXACT : Kind.APPROXIMATE;
    return Optional.of(new DdlLiteral(kind, text.toString()))
        .filter(literal -> literal.number().isPresent());
  }

  private static DdlLiteral bits(Kind kind, String digits, boolean hex) {
    int bytes = hex ? (digits.length() + 1) / 2 : (digits.length() + 7) / 8;
    String value = new BigInteger("0" + digits, hex ? 16 : 2).toString(16);
    return new DdlLiteral(kind, bytes == 0 ? "" : "0".repeat(2 * bytes - value.length()) + value);
  }
}
