package io.icewake.mysql.ddl;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Walks through tokens. What must be there and is not makes it throw {@link Unfollowable}. */
final class Words {
  private final List<Token> tokens;
  private int at;

  Words(List<Token> tokens) {
    this.tokens = tokens;
  }

  boolean isAtEnd() {
    return at == tokens.size();
  }

  /** The next token as a keyword, without taking it. */
  String keyword() {
    return isAtEnd() ? "" : tokens.get(at).keyword();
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

  Token next() {
    if (isAtEnd()) {
      throw new Unfollowable();
    }
    return tokens.get(at++);
  }

  String name() {
    Token token = next();
    if (!token.mayBeName()) {
      throw new Unfollowable();
    }
    return token.text();
  }

  /** Takes a pair of parentheses, if one comes next, and gives its parts. */
  List<Words> parentheses() {
    boolean present = !isAtEnd() && tokens.get(at).form() == Token.Form.PARENTHESES;
    return present ? new Words(next().inside()).parts() : List.of();
  }

  /** The rest, cut at each comma. */
  List<Words> parts() {
    List<Words> parts = new ArrayList<>();
    int start = at;
    for (int end = at; end <= tokens.size(); end++) {
      if (end == tokens.size() || areAt(end, ",")) {
        parts.add(new Words(tokens.subList(start, end)));
        start = end + 1;
      }
    }
    return parts;
  }

  List<Token> rest() {
    return tokens.subList(at, tokens.size());
  }

  /** Whether any later token fits, inside parentheses too. */
  boolean mentions(Predicate<Token> test) {
    Deque<Token> left = new ArrayDeque<>(rest());
    while (!left.isEmpty() && !test.test(left.getFirst())) {
      left.addAll(left.removeFirst().inside());
    }
    return !left.isEmpty();
  }

  private boolean areAt(int index, String... keywords) {
    return index + keywords.length <= tokens.size()
        && IntStream.range(0, keywords.length)
            .allMatch(i -> tokens.get(index + i).keyword().equals(keywords[i]));
  }
}
