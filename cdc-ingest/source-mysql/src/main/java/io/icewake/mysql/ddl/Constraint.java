package io.icewake.mysql.ddl;

import io.icewake.source.ForeignKey.Action;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * A FOREIGN KEY clause. Its columns' names are in lower case.
 *
 * @param name empty if the server chose it
 */
public record Constraint(
    String name,
    List<String> columns,
    TableName parent,
    List<String> parentColumns,
    Action onDelete,
    Action onUpdate) {

  /**
   * What SHOW CREATE TABLE says of a table's foreign keys.
   *
   * @param acting the keys that have an action
   * @param computedFrom every name in the expression of a generated column
   * @param innodb whether its engine is the one that knows foreign keys
   */
  public record Declared(
      List<Constraint> acting, List<String> computedFrom, boolean versioned, boolean innodb) {}

  /**
   * What an ALTER TABLE did to a table's foreign keys.
   *
   * @param added those that have an action
   * @param dropped names of constraints of any kind
   */
  public record Altered(List<Constraint> added, List<String> dropped) {}

  /** Reads the output of SHOW CREATE TABLE. */
  public static Declared declared(String createTable, String schema, boolean mariadb) {
    Words words = new Words(Lexer.tokens(createTable, 0, mariadb));
    List<Words> parts = List.of();
    while (parts.isEmpty() && !words.isAtEnd()) {
      parts = words.parentheses();
      if (parts.isEmpty()) {
        words.next();
      }
    }
    List<Constraint> acting = new ArrayList<>();
    List<String> computedFrom = new ArrayList<>();
    for (Words part : parts) {
      if (part.has("FOREIGN", "KEY")) {
        read(part, schema).ifPresent(acting::add);
      } else if (part.skipPast("GENERATED", "ALWAYS", "AS")) {
        part.parentheses().forEach(expression -> collectNames(expression.rest(), computedFrom));
      }
    }
    return new Declared(
        acting,
        computedFrom,
        words.has("SYSTEM", "VERSIONING"),
        words.has("ENGINE", "=", "INNODB"));
  }

  /**
   * Reads what follows the table's name in an ALTER TABLE.
   *
   * @throws Unfollowable if it may have added a key in another way
   */
  public static Altered altered(List<Token> clauses, String schema) {
    List<Constraint> added = new ArrayList<>();
    List<String> dropped = new ArrayList<>();
    for (Words clause : new Words(clauses).parts()) {
      if (clause.take("DROP", "FOREIGN", "KEY") || clause.take("DROP", "CONSTRAINT")) {
        clause.take("IF", "EXISTS");
        dropped.add(clause.name());
      } else if (clause.has("FOREIGN", "KEY") && !clause.has("EXISTS") && clause.take("ADD")) {
        read(clause, schema).ifPresent(added::add);
      } else if (clause.mentions(token -> token.keyword().equals("REFERENCES"))
          && clause.mentions(token -> token.keyword().matches("CASCADE|SET"))) {
        throw new Unfollowable();
      }
    }
    return new Altered(added, dropped);
  }

  /** Whether an ALTER TABLE may have changed a table's columns or its foreign keys. */
  public static boolean mayBeChangedBy(List<Token> clauses) {
    return Alteration.touchesColumns(clauses)
        || new Words(clauses).mentions(token -> token.keyword().matches("FOREIGN|CONSTRAINT"));
  }

  /** Whether an ALTER TABLE may have given a table another engine. */
  public static boolean namesEngine(List<Token> clauses) {
    return new Words(clauses).has("ENGINE");
  }

  /** Whether an ALTER TABLE may have dropped a foreign key. */
  public static boolean dropsKey(List<Token> clauses) {
    Words words = new Words(clauses);
    return words.has("DROP", "FOREIGN") || words.has("DROP", "CONSTRAINT");
  }

  /** Whether an ALTER TABLE may have given one of these columns another type or collation. */
  public static boolean mayRetype(List<Token> clauses, List<String> columns) {
    for (Words clause : new Words(clauses).parts()) {
      if (clause.has("CONVERT", "TO")) {
        return true;
      }
      if (clause.takeAny("MODIFY", "CHANGE")) {
        clause.take("COLUMN");
        clause.take("IF", "EXISTS");
        if (columns.contains(fold(clause.name()))) {
          return true;
        }
      }
    }
    return false;
  }

  /** A column's name in the form in which two can be compared. */
  public static String fold(String column) {
    return column.toLowerCase(Locale.ROOT);
  }

  private static Optional<Constraint> read(Words words, String schema) {
    String name =
        words.take("CONSTRAINT") && !words.keyword().equals("FOREIGN") ? words.name() : "";
    words.skipPast("FOREIGN", "KEY");
    List<String> columns = names(words);
    if (columns.isEmpty()) {
      words.name();
      columns = names(words);
    }
    words.skipPast("REFERENCES");
    String first = words.name();
    TableName parent =
        words.take(".") ? new TableName(first, words.name()) : new TableName(schema, first);
    List<String> parentColumns = names(words);
    Action onDelete = action(new Words(words.rest()), "DELETE");
    Action onUpdate = action(new Words(words.rest()), "UPDATE");
    if (onDelete == Action.NO_ACTION && onUpdate == Action.NO_ACTION) {
      return Optional.empty();
    }
    // The referenced columns may be implied, and a MATCH clause may void the actions.
    if (parentColumns.size() != columns.size() || words.has("MATCH")) {
      throw new Unfollowable();
    }
    return Optional.of(new Constraint(name, columns, parent, parentColumns, onDelete, onUpdate));
  }

  /** InnoDB has no SET DEFAULT. */
  private static Action action(Words words, String event) {
    if (!words.skipPast("ON", event)) {
      return Action.NO_ACTION;
    }
    if (words.take("CASCADE")) {
      return Action.CASCADE;
    }
    return words.take("SET", "NULL") ? Action.SET_NULL : Action.NO_ACTION;
  }

  private static List<String> names(Words words) {
    return words.parentheses().stream().map(part -> fold(part.name())).toList();
  }

  private static void collectNames(List<Token> tokens, List<String> names) {
    for (Token token : tokens) {
      if (token.mayBeName() && !names.contains(fold(token.text()))) {
        names.add(fold(token.text()));
      }
      collectNames(token.inside(), names);
    }
  }
}
