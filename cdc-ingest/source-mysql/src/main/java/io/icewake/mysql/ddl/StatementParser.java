package io.icewake.mysql.ddl;

import static java.util.Objects.requireNonNullElse;

import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.TableEffect.Altered;
import io.icewake.mysql.ddl.TableEffect.CreatedIfAbsent;
import io.icewake.mysql.ddl.TableEffect.Redefined;
import io.icewake.mysql.ddl.TableEffect.Removed;
import io.icewake.mysql.ddl.TableEffect.Renamed;
import io.icewake.mysql.ddl.TableEffect.Replaced;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import io.icewake.mysql.ddl.TableEffect.Truncated;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Works out which captured tables one statement touched, and how. */
public final class StatementParser {
  static final Pattern CHANGES_ROWS =
      Pattern.compile("INSERT|REPLACE|UPDATE|DELETE|LOAD|SELECT|WITH|DO|CALL");

  private final SqlStatement statement;
  private final CapturedTables tables;
  private final TokenCursor cursor;
  private final Outcome outcome = new Outcome(new ArrayList<>(), new HashSet<>());
  private SessionSettings session;

  /**
   * What one statement did.
   *
   * @param effects in the order in which they happened
   * @param namesInWrite if it changes rows, the session's database and all names in it, folded
   */
  public record Outcome(List<TableEffect> effects, Set<String> namesInWrite) {}

  private record Move(String from, String to) {}

  private StatementParser(SqlStatement statement, CapturedTables tables) {
    this.statement = statement;
    this.tables = tables;
    cursor = new TokenCursor(statement.tokens(tables.server()));
    session = SessionSettings.of(statement, tables.server());
  }

  public static Outcome parse(SqlStatement statement, CapturedTables tables) {
    StatementParser parser = new StatementParser(statement, tables);
    List<String> schemas = parser.possibleSchemas();
    try {
      parser.read(schemas);
    } catch (UnsupportedDdlException e) {
      parser.addToAll(
          schemas, table -> new Redefined(table, "the log has a statement that cannot be read"));
    }
    return parser.outcome;
  }

  private void read(List<String> schemas) {
    while (cursor.take("SET", "STATEMENT")) {
      do {
        boolean timeout = cursor.keyword().matches("\\w+_TIMEOUT|MAX_STATEMENT_TIME");
        session = timeout ? session : session.withUnknownMode();
        while (!cursor.keyword().matches(",|FOR")) {
          cursor.next();
        }
      } while (cursor.next().keyword().equals(","));
    }
    cursor.take("ANALYZE");
    if (CHANGES_ROWS.matcher(cursor.keyword()).matches()) {
      possibleSchemas().forEach(name -> outcome.namesInWrite.add(tables.server().fold(name)));
      // Through a trigger, a view or a function, it may have changed any table.
      addToAll(
          schemas,
          table -> new Rewritten(table, "a session logged a statement in place of its rows"));
    } else if (cursor.take("ALTER")) {
      alter();
    } else if (cursor.take("CREATE")) {
      create();
    } else if (cursor.take("DROP")) {
      drop();
    } else if (cursor.take("RENAME") && cursor.takeAny("TABLE", "TABLES")) {
      cursor.take("IF", "EXISTS");
      List<Move> moves = new ArrayList<>();
      for (TokenCursor pair : cursor.splitAtCommas()) {
        String from = table(pair);
        pair.skipPast("TO");
        moves.add(new Move(from, table(pair)));
      }
      rename(moves);
    } else if (cursor.take("TRUNCATE")) {
      cursor.take("TABLE");
      String id = table(cursor);
      add(
          statement.doubtful()
              ? new Rewritten(id, "it may have been truncated")
              : new Truncated(id));
    } else if (cursor.take("REPAIR") && (cursor.skipPast("TABLE") || cursor.skipPast("TABLES"))) {
      cursor.splitAtCommas().forEach(part -> add(new Rewritten(table(part), "it was repaired")));
    } else if (cursor.take("OPTIMIZE") && cursor.takeAny("TABLE", "TABLES")) {
      List<SqlToken> rebuild = SqlLexer.tokens("FORCE", 0, false);
      cursor.splitAtCommas().forEach(part -> altered(table(part), rebuild));
    }
  }

  /** The session's database, and every name that is not yet taken. */
  private List<String> possibleSchemas() {
    return Stream.concat(Stream.of(statement.database()), cursor.names()).distinct().toList();
  }

  /** Adds an effect on every captured table of some databases. */
  private void addToAll(List<String> schemas, Function<String, TableEffect> effect) {
    Set<String> ids = new TreeSet<>();
    for (String schema : schemas) {
      boolean own = tables.isOwnDatabase(schema);
      ids.addAll(own ? List.of(SchemaChangeEvent.EVERY_TABLE) : tables.watchedIn(schema));
    }
    ids.forEach(id -> add(effect.apply(id)));
  }

  private void add(TableEffect effect) {
    if (!effect.tableId().isEmpty()) {
      outcome.effects.add(effect);
    }
  }

  private void alter() {
    cursor.take("ONLINE");
    boolean dropsDuplicates = cursor.take("IGNORE");
    if (!cursor.take("TABLE")) {
      return;
    }
    cursor.take("IF", "EXISTS");
    String table = table(cursor);
    if (cursor.take("WAIT")) {
      cursor.next();
    }
    cursor.take("NOWAIT");
    altered(table, cursor.rest());
    if (dropsDuplicates) {
      add(new Rewritten(table, "ALTER IGNORE TABLE may have changed its rows"));
    }
    String newName = table;
    for (TokenCursor clause : cursor.splitAtCommas()) {
      if (AlterTable.takeRename(clause)) {
        newName = table(clause);
      } else if (clause.skipPast("WITH", "TABLE")) {
        add(new Rewritten(table(clause), "it was exchanged with a partition"));
      } else if (clause.take("CONVERT", "TABLE")) {
        add(new Removed(table(clause)));
      } else if (clause.skipPast("TO", "TABLE")) {
        add(new Replaced(table(clause)));
      }
    }
    rename(List.of(new Move(table, newName)));
  }

  private void create() {
    boolean replaces = cursor.take("OR", "REPLACE");
    if (cursor.take("TABLE")) {
      boolean conditional = cursor.take("IF", "NOT", "EXISTS");
      add(conditional ? new CreatedIfAbsent(table(cursor)) : new Replaced(table(cursor)));
    } else if (replaces && cursor.takeAny("DATABASE", "SCHEMA")) {
      dropDatabase();
    } else if (replaces && (cursor.take("INDEX") || cursor.take("UNIQUE", "INDEX"))) {
      dropIndex();
    } else {
      cursor.takeAny("UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR");
      if (cursor.take("INDEX") && cursor.skipPast("ON")) {
        altered(table(cursor), SqlLexer.tokens("ADD INDEX", 0, false));
      }
    }
  }

  private void drop() {
    if (cursor.takeAny("TABLE", "TABLES")) {
      cursor.take("IF", "EXISTS");
      cursor.splitAtCommas().forEach(part -> add(new Removed(table(part))));
    } else if (cursor.takeAny("DATABASE", "SCHEMA")) {
      dropDatabase();
    } else if (cursor.take("INDEX")) {
      dropIndex();
    }
  }

  private void dropDatabase() {
    cursor.take("IF", "EXISTS");
    addToAll(List.of(cursor.name()), Removed::new);
  }

  private void dropIndex() {
    cursor.take("IF", "EXISTS");
    String clause = "DROP INDEX " + MysqlSql.identifier(cursor.name());
    cursor.skipPast("ON");
    altered(table(cursor), SqlLexer.tokens(clause, 0, false));
  }

  private void altered(String table, List<SqlToken> clauses) {
    add(
        statement.doubtful()
            ? new Redefined(table, "an ALTER TABLE may have changed it")
            : new Altered(table, clauses, session));
  }

  private void rename(List<Move> moves) {
    // By the name that each table has so far, the one that it had before the statement.
    Map<String, String> origins = new HashMap<>();
    Set<String> vacated = new HashSet<>();
    for (Move move : moves) {
      String origin = requireNonNullElse(origins.remove(move.from), move.from);
      vacated.add(origin);
      // The tables that do not count share the empty id, so none can be traced through it.
      origins.put(move.to, move.to.isEmpty() ? "" : origin);
    }
    Map<String, Renamed> followed = new HashMap<>();

    origins.forEach(
        (to, from) -> {
          if (!statement.doubtful()
              && !origins.containsKey(from)
              && !vacated.contains(to)
              && tables.isIncluded(from)
              && tables.isIncluded(to)) {
            followed.put(from, new Renamed(from, to));
          }
        });
    for (Move move : moves) {
      if (!move.from.equals(move.to)) {
        TableEffect renamed = followed.remove(move.from);
        add(renamed == null ? new Removed(move.from) : renamed);
        add(new Replaced(move.to));
      }
    }
  }

  /** Takes a table's name, and gives its id; empty if it does not count. */
  private String table(TokenCursor from) {
    TableName name = from.tableName(statement.database());
    return tables.isOwnDatabase(name.schema()) || tables.isWatched(name) ? tables.id(name) : "";
  }
}
