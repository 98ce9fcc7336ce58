package io.icewake.mysql.ddl;

import io.icewake.source.TableName;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Walks through tokens. A required token that is missing makes it throw {@link
 * UnsupportedDdlException}.
 */
final class TokenCursor {
  private final List<SqlToken> tokens;
  private int at;

  TokenCursor(List<SqlToken> tokens) {
    this.tokens = tokens;
  }

  boolean isAtEnd() {
    return at == tokens.size();
  }

  /** The next token as a keyword, without taking it. */
  String keyword() {
    return isAtEnd() ? "" : tokens.get(at).keyword();
  }

  boolean isAt(SqlToken.Form form) {
    return !isAtEnd() && tokens.get(at).form() == form;
  }

  /** Takes these keywords, if they all come next. */
  boolean take(String... keywords) {
    if (!areAt(at, keywords)) {
      return false;
    }
    at += keywords.length;
    return true;
  }

  /** Takes one of these keywords, if it comes next. */
  boolean takeAny(String... keywords) {
    return Stream.of(keywords).anyMatch(this::take);
  }

  /** Whether these keywords come later, outside parentheses. */
  boolean has(String... keywords) {
    return IntStream.range(at, tokens.size()).anyMatch(index -> areAt(index, keywords));
  }

  /** Takes everything up to and with these keywords, if they come. */
  boolean skipPast(String... keywords) {
    if (!has(keywords)) {
      return false;
    }
    while (!take(keywords)) {
      at++;
    }
    return true;
  }

  SqlToken next() {
    UnsupportedDdlException.throwIf(isAtEnd());
    return tokens.get(at++);
  }

  String name() {
    SqlToken token = next();
    UnsupportedDdlException.throwIf(!token.mayBeName());
    return token.text();
  }

  /** Takes a table's name, which is in this database unless it names its own. */
  TableName tableName(String database) {
    String first = name();
    return take(".") ? new TableName(first, name()) : new TableName(database, first);
  }

  /** Takes a pair of parentheses, if one comes next, and gives its parts. */
  List<TokenCursor> parentheses() {
    return isAt(SqlToken.Form.PARENTHESES)
        ? new TokenCursor(next().inside()).splitAtCommas()
        : List.of();
  }

  /** The remaining tokens, in the groups that commas separate. */
  List<TokenCursor> splitAtCommas() {
    List<TokenCursor> parts = new ArrayList<>();
    int start = at;
    for (int end = at; end <= tokens.size(); end++) {
      if (end == tokens.size() || areAt(end, ",")) {
        parts.add(new TokenCursor(tokens.subList(start, end)));
        start = end + 1;
      }
    }
    return parts;
  }

  List<SqlToken> rest() {
    return tokens.subList(at, tokens.size());
  }

  /** Whether any later token fits, inside parentheses too. */
  boolean mentions(Predicate<SqlToken> test) {
    return flattened().anyMatch(test);
  }

  /** Every later token that may be a name, inside parentheses too. */
  Stream<String> names() {
    return flattened().filter(SqlToken::mayBeName).map(SqlToken::text);
  }

  /** In the statement's order. It does not recurse, since parentheses may nest to any depth. */
  private Stream<SqlToken> flattened() {
    Stream.Builder<SqlToken> all = Stream.builder();
    Deque<SqlToken> left = new ArrayDeque<>(rest());
    while (!left.isEmpty()) {
      SqlToken token = left.pop();
      all.add(token);
      for (int i = token.inside().size() - 1; i >= 0; i--) {
        left.push(token.inside().get(i));
      }
    }
    return all.build();
  }

  private boolean areAt(int index, String... keywords) {
    return index + keywords.length <= tokens.size()
        && IntStream.range(0, keywords.length)
            .allMatch(i -> tokens.get(index + i).keyword().equals(keywords[i]));
  }
}
