package io.icewake.mysql.ddl;

import io.icewake.mysql.ddl.MysqlPartitioning.Method;
import io.icewake.mysql.ddl.MysqlPartitioning.PartitionBounds;
import io.icewake.mysql.ddl.SqlToken.Form;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads PARTITION BY and the definitions of partitions, from a statement or from the catalog. */
record PartitionParser(SessionSettings session, boolean mariadb) {
  /** What TO_DAYS gives for 1970-01-01. */
  static final long EPOCH_DAY = 719_528;

  static final long DAY_SECONDS = 86_400;

  private static final Pattern FUNCTION = Pattern.compile("TO_DAYS|TO_SECONDS|YEAR|UNIX_TIMESTAMP");

  /** Takes what follows PARTITION BY. */
  MysqlPartitioning scheme(TokenCursor cursor, TableDefinition table) {
    String method = cursor.keyword();
    if (!cursor.takeAny("RANGE", "LIST")) {
      return MysqlPartitioning.of(Method.OTHER);
    }
    try {
      cursor.takeAny("COLUMNS", "FIELDS");
      List<TokenCursor> terms = cursor.parentheses();
      String function = "";
      if (terms.size() == 1) {
        // Each of these functions gives a whole number, but for a fraction of a second.
        TokenCursor term = argument(terms.get(0), "FLOOR").orElse(terms.get(0));
        Optional<TokenCursor> argument = argument(term, FUNCTION.pattern());
        function = argument.isPresent() ? term.keyword() : "";
        terms = List.of(argument.orElse(term));
      }
      List<Integer> columns = terms.stream().flatMap(term -> column(term, table).stream()).toList();
      columns = columns.size() == terms.size() ? columns : List.of();
      List<SqlToken> rest = cursor.rest();
      UnsupportedDdlException.throwIf(rest.isEmpty());
      TokenCursor list = new TokenCursor(rest.subList(rest.size() - 1, rest.size()));
      return new MysqlPartitioning(
          Method.valueOf(method), function, columns, partitions(list, columns.size()));
    } catch (UnsupportedDdlException e) {
      return MysqlPartitioning.UNKNOWN;
    }
  }

  /** Takes a list in parentheses, in which each tuple has so many values. */
  List<PartitionBounds> partitions(TokenCursor cursor, int width) {
    UnsupportedDdlException.throwIf(!cursor.isAt(Form.PARENTHESES));
    return cursor.parentheses().stream().map(one -> partition(one, width)).toList();
  }

  PartitionBounds partition(TokenCursor cursor, int width) {
    cursor.take("PARTITION");
    String name = cursor.name().toLowerCase(Locale.ROOT);
    List<List<String>> tuples = new ArrayList<>();
    if (cursor.take("VALUES", "LESS", "THAN")) {
      boolean last = cursor.take("MAXVALUE");
      tuples.add(last ? List.of(MysqlPartitioning.MAXVALUE) : tuple(cursor.parentheses()));
    } else if (cursor.take("VALUES", "IN")) {
      for (TokenCursor member : cursor.parentheses()) {
        tuples.add(
            tuple(width > 1 && !member.has("DEFAULT") ? member.parentheses() : List.of(member)));
      }
    } else {
      UnsupportedDdlException.throwIf(!cursor.take("DEFAULT"));
      tuples.add(List.of(MysqlPartitioning.DEFAULT));
    }
    boolean known = tuples.stream().allMatch(tuple -> tuple.size() == width && !tuple.contains(""));
    PartitionBounds read = new PartitionBounds(name, tuples);
    return width > 0 && (known || read.takesTheRest())
        ? read
        : new PartitionBounds(name, List.of());
  }

  private List<String> tuple(List<TokenCursor> values) {
    return values.stream().map(value -> value(value).orElse("")).toList();
  }

  private Optional<String> value(TokenCursor cursor) {
    String word = cursor.keyword();
    if (cursor.rest().size() == 1 && word.matches("NULL|MAXVALUE|DEFAULT")) {
      return Optional.of(word);
    }
    Optional<TokenCursor> argument = argument(cursor, FUNCTION.pattern());
    TokenCursor constant = argument.orElse(cursor);
    Optional<DdlLiteral> literal =
        DdlLiteral.take(constant, session, mariadb).filter(any -> constant.isAtEnd());
    if (argument.isPresent()) {
      return literal
          .flatMap(TemporalLiterals::moment)
          .filter(moment -> moment.get(ChronoField.MICRO_OF_SECOND) == 0)
          .flatMap(moment -> call(word, moment))
          .map(String::valueOf);
    }
    return literal.flatMap(
        one ->
            switch (one.kind()) {
              case STRING -> Optional.of("'" + one.text());
              case EXACT -> one.number().filter(n -> n.scale() == 0).map(BigDecimal::toString);
              default -> Optional.empty();
            });
  }

  private Optional<Long> call(String function, LocalDateTime moment) {
    return switch (function) {
      case "YEAR" -> Optional.of((long) moment.getYear());
      case "TO_DAYS" -> Optional.of(moment.toLocalDate().toEpochDay() + EPOCH_DAY);
      case "TO_SECONDS" ->
          Optional.of(moment.toEpochSecond(ZoneOffset.UTC) + EPOCH_DAY * DAY_SECONDS);
      default ->
          session.offset().map(moment::toEpochSecond).filter(n -> n > 0 && n < Integer.MAX_VALUE);
    };
  }

  /** The argument, if the tokens are one call of such a function. It takes none of them. */
  private static Optional<TokenCursor> argument(TokenCursor cursor, String function) {
    List<SqlToken> tokens = cursor.rest();
    return tokens.size() == 2
            && cursor.keyword().matches(function)
            && tokens.get(1).form() == Form.PARENTHESES
        ? Optional.of(new TokenCursor(tokens.get(1).inside()))
        : Optional.empty();
  }

  private static Optional<Integer> column(TokenCursor term, TableDefinition table) {
    List<SqlToken> tokens = term.rest();
    return tokens.size() == 1 && tokens.get(0).mayBeName()
        ? table.find(tokens.get(0).text()).map(ColumnDefinition::id)
        : Optional.empty();
  }
}
