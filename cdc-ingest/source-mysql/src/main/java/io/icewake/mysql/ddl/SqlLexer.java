package io.icewake.mysql.ddl;

import io.icewake.mysql.ddl.SqlToken.Form;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits a statement into tokens, as the server did under the session's SQL mode. */
final class SqlLexer {
  private static final long ANSI_QUOTES = 1L << 2;
  private static final long NO_BACKSLASH_ESCAPES = 1L << 20;
  private static final Pattern RUN_COMMENT = Pattern.compile("/\\*(M?)!(\\d{5,6})?");
  private static final String ESCAPES = "0bnrtZ";
  private static final String ESCAPED = "\0\b\n\r\t\032";

  private final String sql;
  private final long mode;
  private final boolean mariadb;
  private int at;
  private boolean inRunComment;

  private SqlLexer(String sql, long mode, boolean mariadb) {
    this.sql = sql;
    this.mode = mode;
    this.mariadb = mariadb;
  }

  static List<SqlToken> tokens(String sql, long mode, boolean mariadb) {
    return new SqlLexer(sql, mode, mariadb).all();
  }

  private List<SqlToken> all() {
    Deque<List<SqlToken>> outer = new ArrayDeque<>();
    List<SqlToken> tokens = new ArrayList<>();
    while (at < sql.length()) {
      char letter = sql.charAt(at);
      if (letter <= ' ' || letter == ';') {
        at++;
      } else if (letter == '(') {
        at++;
        List<SqlToken> inside = new ArrayList<>();
        tokens.add(new SqlToken(Form.PARENTHESES, "", inside));
        outer.push(tokens);
        tokens = inside;
      } else if (letter == ')' && !outer.isEmpty()) {
        at++;
        tokens = outer.pop();
      } else if (!skipComment()) {
        tokens.add(token(letter));
      }
    }
    return outer.isEmpty() ? tokens : outer.getLast();
  }

  /** Before it logs a statement, the server spoils each versioned comment that it did not run. */
  private boolean skipComment() {
    if (sql.startsWith("/*", at)) {
      Matcher run = RUN_COMMENT.matcher(sql).region(at, sql.length());
      if (run.lookingAt() && (mariadb || run.group(1).isEmpty())) {
        inRunComment = true;
        at = run.end();
      } else {
        skipPast("*/", at + 2);
      }
    } else if (inRunComment && sql.startsWith("*/", at)) {
      inRunComment = false;
      at += 2;
    } else if (sql.startsWith("#", at)
        || (sql.startsWith("--", at) && (at + 2 == sql.length() || sql.charAt(at + 2) <= ' '))) {
      skipPast("\n", at);
    } else {
      return false;
    }
    return true;
  }

  private void skipPast(String end, int from) {
    int found = sql.indexOf(end, from);
    at = found < 0 ? sql.length() : found + end.length();
  }

  private SqlToken token(char first) {
    if (first == '`' || (first == '"' && (mode & ANSI_QUOTES) != 0)) {
      return new SqlToken(Form.QUOTED_NAME, quoted(first, false), List.of());
    }
    if (first == '\'' || first == '"') {
      return new SqlToken(
          Form.STRING, quoted(first, (mode & NO_BACKSLASH_ESCAPES) == 0), List.of());
    }
    int start = at++;
    while (isWordPart(first) && at < sql.length() && isWordPart(sql.charAt(at))) {
      at++;
    }
    return new SqlToken(
        isWordPart(first) ? Form.WORD : Form.SYMBOL, sql.substring(start, at), List.of());
  }

  private String quoted(char quote, boolean escapes) {
    StringBuilder text = new StringBuilder();
    at++;
    while (at < sql.length()) {
      char letter = sql.charAt(at++);
      boolean more = at < sql.length();
      if (letter == '\\' && escapes && more) {
        char next = sql.charAt(at++);
        int special = ESCAPES.indexOf(next);
        text.append(next == '%' || next == '_' ? "\\" : "");
        text.append(special < 0 ? next : ESCAPED.charAt(special));
      } else if (letter != quote) {
        text.append(letter);
      } else if (more && sql.charAt(at) == quote) {
        text.append(sql.charAt(at++));
      } else {
        break;
      }
    }
    return text.toString();
  }

  private static boolean isWordPart(char letter) {
    return letter >= 0x80 || letter == '_' || letter == '$' || Character.isLetterOrDigit(letter);
  }
}
