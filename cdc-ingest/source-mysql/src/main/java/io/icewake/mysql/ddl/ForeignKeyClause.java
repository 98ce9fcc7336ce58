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
public record ForeignKeyClause(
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
      List<ForeignKeyClause> acting,
      List<String> computedFrom,
      boolean versioned,
      boolean innodb) {}

  /**
   * What an ALTER TABLE did to a table's foreign keys.
   *
   * @param added those that have an action
   * @param dropped names of constraints of any kind
   */
  public record Changes(List<ForeignKeyClause> added, List<String> dropped) {}

  /** Reads the output of SHOW CREATE TABLE. */
  public static Declared declared(String createTable, String schema, boolean mariadb) {
    TokenCursor cursor = new TokenCursor(SqlLexer.tokens(createTable, 0, mariadb));
    List<TokenCursor> parts = List.of();
    while (parts.isEmpty() && !cursor.isAtEnd()) {
      parts = cursor.parentheses();
      if (parts.isEmpty()) {
        cursor.next();
      }
    }
    List<ForeignKeyClause> acting = new ArrayList<>();
    List<String> computedFrom = new ArrayList<>();
    for (TokenCursor part : parts) {
      if (part.has("FOREIGN", "KEY")) {
        read(part, schema).ifPresent(acting::add);
      } else if (part.skipPast("GENERATED", "ALWAYS", "AS")) {
        part.parentheses().forEach(inside -> inside.names().forEach(computedFrom::add));
      }
    }
    return new Declared(
        acting,
        computedFrom.stream().map(ForeignKeyClause::fold).distinct().toList(),
        cursor.has("SYSTEM", "VERSIONING"),
        cursor.has("ENGINE", "=", "INNODB"));
  }

  /**
   * Reads what follows the table's name in an ALTER TABLE.
   *
   * @throws UnsupportedDdlException if it may have added a key in another way
   */
  public static Changes altered(List<SqlToken> clauses, String schema) {
    List<ForeignKeyClause> added = new ArrayList<>();
    List<String> dropped = new ArrayList<>();
    for (TokenCursor clause : new TokenCursor(clauses).splitAtCommas()) {
      if (clause.take("DROP", "FOREIGN", "KEY") || clause.take("DROP", "CONSTRAINT")) {
        clause.take("IF", "EXISTS");
        dropped.add(clause.name());
      } else if (clause.has("FOREIGN", "KEY") && !clause.has("EXISTS") && clause.take("ADD")) {
        read(clause, schema).ifPresent(added::add);
      } else if (clause.mentions(token -> token.keyword().equals("REFERENCES"))
          && clause.mentions(token -> token.keyword().matches("CASCADE|SET"))) {
        throw new UnsupportedDdlException();
      }
    }
    return new Changes(added, dropped);
  }

  /** Whether an ALTER TABLE may have given one of these columns another type or collation. */
  public static boolean mayRetype(List<SqlToken> clauses, List<String> columns) {
    for (TokenCursor clause : new TokenCursor(clauses).splitAtCommas()) {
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

  private static Optional<ForeignKeyClause> read(TokenCursor cursor, String schema) {
    String name =
        cursor.take("CONSTRAINT") && !cursor.keyword().equals("FOREIGN") ? cursor.name() : "";
    cursor.skipPast("FOREIGN", "KEY");
    List<String> columns = names(cursor);
    if (columns.isEmpty()) {
      cursor.name();
      columns = names(cursor);
    }
    cursor.skipPast("REFERENCES");
    TableName parent = cursor.tableName(schema);
    List<String> parentColumns = names(cursor);
    Action onDelete = action(new TokenCursor(cursor.rest()), "DELETE");
    Action onUpdate = action(new TokenCursor(cursor.rest()), "UPDATE");
    if (onDelete == Action.NO_ACTION && onUpdate == Action.NO_ACTION) {
      return Optional.empty();
    }
    // The referenced columns may be implied, and a MATCH clause may void the actions.
    UnsupportedDdlException.throwIf(parentColumns.size() != columns.size() || cursor.has("MATCH"));
    return Optional.of(
        new ForeignKeyClause(name, columns, parent, parentColumns, onDelete, onUpdate));
  }

  /** InnoDB has no SET DEFAULT. */
  private static Action action(TokenCursor cursor, String event) {
    if (!cursor.skipPast("ON", event)) {
      return Action.NO_ACTION;
    }
    if (cursor.take("CASCADE")) {
      return Action.CASCADE;
    }
    return cursor.take("SET", "NULL") ? Action.SET_NULL : Action.NO_ACTION;
  }

  private static List<String> names(TokenCursor cursor) {
    return cursor.parentheses().stream().map(part -> fold(part.name())).toList();
  }
}
