package io.icewake.mysql.ddl;

import io.icewake.mysql.connect.Server;
import io.icewake.mysql.connect.Sql;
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
public final class Statements {
  private static final Pattern FIXED_ZONE = Pattern.compile("(?i)|[+-]\\d+:\\d+|(Etc/)?(UTC|GMT)");
  private static final String EVERY_TABLE = LogEvent.Notice.EVERY_TABLE;

  /** The reason of an effect by which a table is made anew, or another is renamed to it. */
  public static final String REPLACED = "another table has taken its name";

  private static final Pattern CHANGES_ROWS =
      Pattern.compile("INSERT|REPLACE|UPDATE|DELETE|LOAD|SELECT|WITH|DO|CALL");

  private final Server server;
  private final String database;
  private final Outsiders outsiders;

  /**
   * A statement in the log.
   *
   * @param database the session's
   * @param mode the bits of {@code sql_mode}
   * @param timeZone the session's, if the statement converted a time; else empty
   * @param doubtful whether it failed part way, or may have meant a temporary table
   */
  public record Logged(String sql, String database, long mode, String timeZone, boolean doubtful) {}

  /** Tables of other databases whose statements count too. */
  public interface Outsiders {
    /** The table's id, if it is one of them. */
    Optional<String> find(TableName table);

    /** The ids of those in a database. */
    List<String> in(String schema);
  }

  public Statements(Server server, String database, Outsiders outsiders) {
    this.outsiders = outsiders;
    this.server = server;
    this.database = server.fold(database);
  }

  /** In the order in which they happened. */
  public List<Effect> effects(Logged statement) {
    Reading reading = new Reading(statement);
    try {
      reading.statement();
    } catch (Unfollowable e) {
      if (reading.mayConcernUs()) {
        reading.add(EVERY_TABLE, Sort.REDEFINED, "the log has a statement that cannot be read");
      }
      reading.addToOutsiders(Sort.REDEFINED);
    }
    return reading.effects;
  }

  /** The session's database and all names in a statement that changes rows, folded; else none. */
  public Set<String> namesInWrite(Logged statement) {
    Reading reading = new Reading(statement);
    Set<String> names = new HashSet<>();
    if (reading.changesRows()) {
      names.add(server.fold(statement.database()));
      reading.words.mentions(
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
  public String savepoint(Logged statement) {
    List<Token> tokens = Lexer.tokens(statement.sql(), statement.mode(), server.isMariadb());
    return tokens.get(tokens.size() - 1).text().toLowerCase(Locale.ROOT);
  }

  private final class Reading {
    private final Logged logged;
    private final List<Token> tokens;
    private final Words words;
    private final List<Effect> effects = new ArrayList<>();
    private SessionSettings session;

    Reading(Logged logged) {
      this.logged = logged;
      tokens = Lexer.tokens(logged.sql(), logged.mode(), server.isMariadb());
      words = new Words(tokens);
      boolean fixedZone =
          FIXED_ZONE.matcher(logged.timeZone()).matches()
              || (logged.timeZone().equals("SYSTEM") && server.runsInUtc());
      session = new SessionSettings(logged.mode(), !fixedZone);
    }

    /** Takes what comes before the verb. */
    boolean changesRows() {
      while (words.take("SET", "STATEMENT") && words.skipPast("FOR")) {
        session = session.withUnknownMode();
      }
      words.take("ANALYZE");
      return CHANGES_ROWS.matcher(words.keyword()).matches();
    }

    void statement() {
      if (changesRows()) {
        // Through a trigger, a view or a function, it may have changed any table.
        if (mayConcernUs()) {
          add(EVERY_TABLE, Sort.REWRITTEN, "a session logged a statement in place of its rows");
        }
        addToOutsiders(Sort.REWRITTEN);
      } else if (words.take("ALTER")) {
        alter();
      } else if (words.take("CREATE")) {
        create();
      } else if (words.take("DROP")) {
        drop();
      } else if (words.take("RENAME") && words.takeAny("TABLE", "TABLES")) {
        words.take("IF", "EXISTS");
        for (Words pair : words.parts()) {
          String from = table(pair);
          pair.skipPast("TO");
          rename(from, table(pair));
        }
      } else if (words.take("TRUNCATE")) {
        words.take("TABLE");
        add(
            table(words),
            logged.doubtful() ? Sort.REWRITTEN : Sort.TRUNCATED,
            "it may have been truncated");
      } else if (words.take("REPAIR") && (words.skipPast("TABLE") || words.skipPast("TABLES"))) {
        words.parts().forEach(part -> add(table(part), Sort.REWRITTEN, "it was repaired"));
      } else if (words.take("OPTIMIZE") && words.takeAny("TABLE", "TABLES")) {
        words.parts().forEach(part -> altered(table(part), Lexer.tokens("FORCE", 0, false)));
      }
    }

    boolean mayConcernUs() {
      return isOurs(logged.database())
          || new Words(tokens).mentions(token -> token.mayBeName() && isOurs(token.text()));
    }

    /** Adds an effect on the outsiders of each database that the statement may concern. */
    void addToOutsiders(Sort sort) {
      Set<String> tables = new TreeSet<>(outsiders.in(logged.database()));
      new Words(tokens)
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
      words.take("ONLINE");
      boolean dropsDuplicates = words.take("IGNORE");
      if (!words.take("TABLE")) {
        return;
      }
      words.take("IF", "EXISTS");
      String table = table(words);
      if (words.take("WAIT")) {
        words.next();
      }
      words.take("NOWAIT");
      altered(table, words.rest());
      if (dropsDuplicates) {
        add(table, Sort.REWRITTEN, "ALTER IGNORE TABLE may have changed its rows");
      }
      for (Words clause : words.parts()) {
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
      boolean replaces = words.take("OR", "REPLACE");
      if (words.take("TABLE")) {
        boolean conditional = words.take("IF", "NOT", "EXISTS");
        add(table(words), conditional ? Sort.CREATED_IF_ABSENT : Sort.REDEFINED, REPLACED);
      } else if (replaces && words.takeAny("DATABASE", "SCHEMA")) {
        dropDatabase();
      } else if (replaces && (words.take("INDEX") || words.take("UNIQUE", "INDEX"))) {
        dropIndex();
      } else {
        words.takeAny("UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR");
        if (words.take("INDEX") && words.skipPast("ON")) {
          altered(table(words), Lexer.tokens("ADD INDEX", 0, false));
        }
      }
    }

    private void drop() {
      if (words.takeAny("TABLE", "TABLES")) {
        words.take("IF", "EXISTS");
        words.parts().forEach(part -> add(table(part), Sort.REMOVED, ""));
      } else if (words.takeAny("DATABASE", "SCHEMA")) {
        dropDatabase();
      } else if (words.take("INDEX")) {
        dropIndex();
      }
    }

    private void dropDatabase() {
      words.take("IF", "EXISTS");
      String name = words.name();
      if (isOurs(name)) {
        add(EVERY_TABLE, Sort.REMOVED, "");
      }
      outsiders.in(name).forEach(table -> add(table, Sort.REMOVED, ""));
    }

    private void dropIndex() {
      words.take("IF", "EXISTS");
      String clause = "DROP INDEX " + Sql.identifier(words.name());
      words.skipPast("ON");
      altered(table(words), Lexer.tokens(clause, 0, false));
    }

    private void altered(String table, List<Token> clauses) {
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
    private String table(Words from) {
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
