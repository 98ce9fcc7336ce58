package io.icewake.mysql.ddl;

import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.Effect.Sort;
import io.icewake.source.LogEvent;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** Works out which tables of one database a logged statement touched, and how. */
public final class StatementParser {
  private static final Pattern FIXED_ZONE = Pattern.compile("(?i)|[+-]\\d+:\\d+|(Etc/)?(UTC|GMT)");
  private static final String EVERY_TABLE = LogEvent.Notice.EVERY_TABLE;

  /** The reason of an effect by which a table is made anew, or another is renamed to it. */
  public static final String REPLACED = "another table has taken its name";

  private static final Pattern CHANGES_ROWS =
      Pattern.compile("INSERT|REPLACE|UPDATE|DELETE|LOAD|SELECT|WITH|DO|CALL");

  private final ServerInfo server;
  private final String database;
  private final ExternalTables outsiders;

  /**
   * A statement in the log.
   *
   * @param database the session's
   * @param mode the bits of {@code sql_mode}
   * @param timeZone the session's, if the statement converted a time; else empty
   * @param doubtful whether it failed part way, or may have meant a temporary table
   */
  public record Query(String sql, String database, long mode, String timeZone, boolean doubtful) {}

  /** Tables of other databases whose statements count too. */
  public interface ExternalTables {
    /** The table's id, if it is one of them. */
    Optional<String> find(TableName table);

    /** The ids of those in a database. */
    List<String> in(String schema);
  }

  public StatementParser(ServerInfo server, String database, ExternalTables outsiders) {
    this.outsiders = outsiders;
    this.server = server;
    this.database = server.fold(database);
  }

  /** In the order in which they happened. */
  public List<Effect> effects(Query statement) {
    Reading reading = new Reading(statement);
    try {
      reading.statement();
    } catch (UnsupportedDdlException e) {
      if (reading.mayConcernUs()) {
        reading.add(EVERY_TABLE, Sort.REDEFINED, "the log has a statement that cannot be read");
      }
      reading.addToOutsiders(Sort.REDEFINED);
    }
    return reading.effects;
  }

  /** The session's database and all names in a statement that changes rows, folded; else none. */
  public Set<String> namesInWrite(Query statement) {
    Reading reading = new Reading(statement);
    Set<String> names = new HashSet<>();
    if (reading.changesRows()) {
      names.add(server.fold(statement.database()));
      reading.cursor.mentions(
          token -> {
            if (token.mayBeName()) {
              names.add(server.fold(token.text()));
            }
            return false;
          });
    }
    return names;
  }

  /** The name in a SAVEPOINT or ROLLBACK TO statement, in a form that can be compared. */
  public String savepoint(Query statement) {
    List<SqlToken> tokens = SqlLexer.tokens(statement.sql(), statement.mode(), server.isMariadb());
    return tokens.get(tokens.size() - 1).text().toLowerCase(Locale.ROOT);
  }

  private final class Reading {
    private final Query logged;
    private final List<SqlToken> tokens;
    private final TokenCursor cursor;
    private final List<Effect> effects = new ArrayList<>();
    private SessionSettings session;

    Reading(Query logged) {
      this.logged = logged;
      tokens = SqlLexer.tokens(logged.sql(), logged.mode(), server.isMariadb());
      cursor = new TokenCursor(tokens);
      boolean fixedZone =
          FIXED_ZONE.matcher(logged.timeZone()).matches()
              || (logged.timeZone().equals("SYSTEM") && server.runsInUtc());
      session = new SessionSettings(logged.mode(), !fixedZone);
    }

    /** Takes what comes before the verb. */
    boolean changesRows() {
      while (cursor.take("SET", "STATEMENT") && cursor.skipPast("FOR")) {
        session = session.withUnknownMode();
      }
      cursor.take("ANALYZE");
      return CHANGES_ROWS.matcher(cursor.keyword()).matches();
    }

    void statement() {
      if (changesRows()) {
        // Through a trigger, a view or a function, it may have changed any table.
        if (mayConcernUs()) {
          add(EVERY_TABLE, Sort.REWRITTEN, "a session logged a statement in place of its rows");
        }
        addToOutsiders(Sort.REWRITTEN);
      } else if (cursor.take("ALTER")) {
        alter();
      } else if (cursor.take("CREATE")) {
        create();
      } else if (cursor.take("DROP")) {
        drop();
      } else if (cursor.take("RENAME") && cursor.takeAny("TABLE", "TABLES")) {
        cursor.take("IF", "EXISTS");
        for (TokenCursor pair : cursor.splitAtCommas()) {
          String from = table(pair);
          pair.skipPast("TO");
          rename(from, table(pair));
        }
      } else if (cursor.take("TRUNCATE")) {
        cursor.take("TABLE");
        add(
            table(cursor),
            logged.doubtful() ? Sort.REWRITTEN : Sort.TRUNCATED,
            "it may have been truncated");
      } else if (cursor.take("REPAIR") && (cursor.skipPast("TABLE") || cursor.skipPast("TABLES"))) {
        cursor.splitAtCommas().forEach(part -> add(table(part), Sort.REWRITTEN, "it was repaired"));
      } else if (cursor.take("OPTIMIZE") && cursor.takeAny("TABLE", "TABLES")) {
        cursor
            .splitAtCommas()
            .forEach(part -> altered(table(part), SqlLexer.tokens("FORCE", 0, false)));
      }
    }

    boolean mayConcernUs() {
      return isOurs(logged.database())
          || new TokenCursor(tokens).mentions(token -> token.mayBeName() && isOurs(token.text()));
    }

    /** Adds an effect on the outsiders of each database that the statement may concern. */
    void addToOutsiders(Sort sort) {
      Set<String> tables = new TreeSet<>(outsiders.in(logged.database()));
      new TokenCursor(tokens)
          .mentions(
              token -> {
                tables.addAll(token.mayBeName() ? outsiders.in(token.text()) : List.of());
                return false;
              });
      tables.forEach(table -> add(table, sort, ""));
    }

    void add(String table, Sort sort, String reason) {
      if (!table.isEmpty()) {
        effects.add(Effect.of(table, sort, reason));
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
        add(table, Sort.REWRITTEN, "ALTER IGNORE TABLE may have changed its rows");
      }
      for (TokenCursor clause : cursor.splitAtCommas()) {
        if (clause.take("RENAME") && !clause.takeAny("COLUMN", "INDEX", "KEY")) {
          clause.takeAny("TO", "AS", "=");
          rename(table, table(clause));
        } else if (clause.skipPast("WITH", "TABLE")) {
          add(table(clause), Sort.REWRITTEN, "it was exchanged with a partition");
        } else if (clause.take("CONVERT", "TABLE")) {
          add(table(clause), Sort.REMOVED, "");
        } else if (clause.skipPast("TO", "TABLE")) {
          add(table(clause), Sort.REDEFINED, REPLACED);
        }
      }
    }

    private void create() {
      boolean replaces = cursor.take("OR", "REPLACE");
      if (cursor.take("TABLE")) {
        boolean conditional = cursor.take("IF", "NOT", "EXISTS");
        add(table(cursor), conditional ? Sort.CREATED_IF_ABSENT : Sort.REDEFINED, REPLACED);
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
        cursor.splitAtCommas().forEach(part -> add(table(part), Sort.REMOVED, ""));
      } else if (cursor.takeAny("DATABASE", "SCHEMA")) {
        dropDatabase();
      } else if (cursor.take("INDEX")) {
        dropIndex();
      }
    }

    private void dropDatabase() {
      cursor.take("IF", "EXISTS");
      String name = cursor.name();
      if (isOurs(name)) {
        add(EVERY_TABLE, Sort.REMOVED, "");
      }
      outsiders.in(name).forEach(table -> add(table, Sort.REMOVED, ""));
    }

    private void dropIndex() {
      cursor.take("IF", "EXISTS");
      String clause = "DROP INDEX " + MysqlSql.identifier(cursor.name());
      cursor.skipPast("ON");
      altered(table(cursor), SqlLexer.tokens(clause, 0, false));
    }

    private void altered(String table, List<SqlToken> clauses) {
      if (logged.doubtful()) {
        add(table, Sort.REDEFINED, "an ALTER TABLE may have changed it");
      } else if (!table.isEmpty()) {
        effects.add(new Effect(table, Sort.ALTERED, "", clauses, session));
      }
    }

    private void rename(String from, String to) {
      if (!from.equals(to)) {
        add(from, Sort.REMOVED, "");
        add(to, Sort.REDEFINED, REPLACED);
      }
    }

    /** Takes a table's name, and gives its id; empty if it does not count. */
    private String table(TokenCursor from) {
      String schema = logged.database();
      String name = from.name();
      if (from.take(".")) {
        schema = name;
        name = from.name();
      }
      return isOurs(schema)
          ? server.fold(name)
          : outsiders.find(new TableName(schema, name)).orElse("");
    }

    private boolean isOurs(String name) {
      return server.fold(name).equals(database);
    }
  }
}
