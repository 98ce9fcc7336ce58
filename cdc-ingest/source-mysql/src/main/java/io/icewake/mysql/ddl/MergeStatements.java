package io.icewake.mysql.ddl;

import io.icewake.mysql.connect.Server;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Works out what a statement did to the MERGE tables of any database. */
public final class MergeStatements {
  private final Server server;
  private final String sessionDatabase;
  private final Function<TableName, List<MergeTable>> known;
  private final List<MergeTable> defined = new ArrayList<>();
  private final List<TableName> truncated = new ArrayList<>();

  /**
   * What one statement did.
   *
   * @param defined the definitions that it may have led to
   * @param truncated the tables that it may have emptied through a MERGE table
   */
  public record Outcome(List<MergeTable> defined, List<TableName> truncated) {}

  private MergeStatements(
      Server server, String sessionDatabase, Function<TableName, List<MergeTable>> known) {
    this.server = server;
    this.sessionDatabase = sessionDatabase;
    this.known = known;
  }

  /** Takes the definitions that each name may have had before the statement. */
  public static Outcome read(
      Statements.Logged logged, Server server, Function<TableName, List<MergeTable>> known) {
    MergeStatements reading = new MergeStatements(server, logged.database(), known);
    try {
      reading.statement(new Words(Lexer.tokens(logged.sql(), logged.mode(), server.isMariadb())));
    } catch (Unfollowable e) {
      // It is no definition of a MERGE table. Statements reports it if it may concern the mirror.
    }
    return new Outcome(reading.defined, reading.truncated);
  }

  private void statement(Words words) {
    while (words.take("SET", "STATEMENT")) {
      words.skipPast("FOR");
    }
    if (words.take("TRUNCATE")) {
      words.take("TABLE");
      versions(table(words)).forEach(merge -> truncated.addAll(merge.union()));
    } else if (words.take("RENAME") && words.takeAny("TABLE", "TABLES")) {
      words.take("IF", "EXISTS");
      for (Words pair : words.parts()) {
        TableName from = table(pair);
        pair.skipPast("TO");
        copy(from, table(pair));
      }
    } else if (words.take("CREATE") && takeTable(words, "OR", "REPLACE", "TEMPORARY")) {
      TableName name = table(words);
      Words source = words.parentheses().stream().findFirst().orElse(words);
      if (source.take("LIKE")) {
        copy(table(source), name);
      }
      options(words, List.of(new MergeTable(name, List.of(), "NO")));
    } else if (words.take("ALTER") && takeTable(words, "ONLINE", "IGNORE")) {
      alter(table(words), words);
    }
  }

  private void alter(TableName name, Words words) {
    List<MergeTable> before = versions(name);
    options(words, before.isEmpty() ? List.of(new MergeTable(name, List.of(), "")) : before);
    for (Words clause : words.parts()) {
      if (clause.take("RENAME") && !clause.takeAny("COLUMN", "INDEX", "KEY")) {
        clause.takeAny("TO", "AS", "=");
        copy(name, table(clause));
      }
    }
  }

  private void options(Words words, List<MergeTable> before) {
    for (MergeTable old : before) {
      List<TableName> union = old.union();
      Words option = new Words(words.rest());
      if (option.skipPast("UNION")) {
        option.take("=");
        union =
            option.parentheses().stream().filter(one -> !one.isAtEnd()).map(this::table).toList();
      }
      String method = old.insertMethod();
      option = new Words(words.rest());
      if (option.skipPast("INSERT_METHOD")) {
        option.take("=");
        method = option.next().text().toUpperCase(Locale.ROOT);
      }
      if (!union.isEmpty()) {
        defined.add(new MergeTable(old.name(), union, method));
      }
    }
  }

  private void copy(TableName from, TableName to) {
    versions(from).forEach(old -> defined.add(new MergeTable(to, old.union(), old.insertMethod())));
  }

  private List<MergeTable> versions(TableName name) {
    List<MergeTable> versions = new ArrayList<>(known.apply(name));
    defined.stream().filter(merge -> merge.name().equals(name)).forEach(versions::add);
    return versions;
  }

  private static boolean takeTable(Words words, String... modifiers) {
    for (String modifier : modifiers) {
      words.take(modifier);
    }
    boolean isTable = words.take("TABLE");
    words.take("IF", "EXISTS");
    words.take("IF", "NOT", "EXISTS");
    return isTable;
  }

  private TableName table(Words words) {
    String first = words.name();
    return server.fold(
        words.take(".")
            ? new TableName(first, words.name())
            : new TableName(sessionDatabase, first));
  }
}
