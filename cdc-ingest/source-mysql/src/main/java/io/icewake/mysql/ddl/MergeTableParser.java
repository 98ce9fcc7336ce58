package io.icewake.mysql.ddl;

import io.icewake.mysql.connection.ServerInfo;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Works out what a statement did to the MERGE tables of any database. */
public final class MergeTableParser {
  private final ServerInfo server;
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

  private MergeTableParser(
      ServerInfo server, String sessionDatabase, Function<TableName, List<MergeTable>> known) {
    this.server = server;
    this.sessionDatabase = sessionDatabase;
    this.known = known;
  }

  /** Takes the definitions that each name may have had before the statement. */
  public static Outcome read(
      SqlStatement statement, ServerInfo server, Function<TableName, List<MergeTable>> known) {
    MergeTableParser reading = new MergeTableParser(server, statement.database(), known);
    try {
      reading.statement(new TokenCursor(statement.tokens(server)));
    } catch (UnsupportedDdlException e) {
      // It is no definition of a MERGE table. StatementParser reports it if it may matter.
    }
    return new Outcome(reading.defined, reading.truncated);
  }

  private void statement(TokenCursor cursor) {
    while (cursor.take("SET", "STATEMENT")) {
      cursor.skipPast("FOR");
    }
    if (cursor.take("TRUNCATE")) {
      cursor.take("TABLE");
      versions(table(cursor)).forEach(merge -> truncated.addAll(merge.union()));
    } else if (cursor.take("RENAME") && cursor.takeAny("TABLE", "TABLES")) {
      cursor.take("IF", "EXISTS");
      for (TokenCursor pair : cursor.splitAtCommas()) {
        TableName from = table(pair);
        pair.skipPast("TO");
        copy(from, table(pair));
      }
    } else if (cursor.take("CREATE") && takeTable(cursor, "OR", "REPLACE", "TEMPORARY")) {
      TableName name = table(cursor);
      TokenCursor source = cursor.parentheses().stream().findFirst().orElse(cursor);
      if (source.take("LIKE")) {
        copy(table(source), name);
      }
      options(cursor, List.of(new MergeTable(name, List.of(), "NO")));
    } else if (cursor.take("ALTER") && takeTable(cursor, "ONLINE", "IGNORE")) {
      alter(table(cursor), cursor);
    }
  }

  private void alter(TableName name, TokenCursor cursor) {
    List<MergeTable> before = versions(name);
    options(cursor, before.isEmpty() ? List.of(new MergeTable(name, List.of(), "")) : before);
    for (TokenCursor clause : cursor.splitAtCommas()) {
      if (AlterTable.takeRename(clause)) {
        copy(name, table(clause));
      }
    }
  }

  private void options(TokenCursor cursor, List<MergeTable> before) {
    for (MergeTable old : before) {
      List<TableName> union = old.union();
      TokenCursor option = new TokenCursor(cursor.rest());
      if (option.skipPast("UNION")) {
        option.take("=");
        union =
            option.parentheses().stream().filter(one -> !one.isAtEnd()).map(this::table).toList();
      }
      String method = old.insertMethod();
      option = new TokenCursor(cursor.rest());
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

  private static boolean takeTable(TokenCursor cursor, String... modifiers) {
    for (String modifier : modifiers) {
      cursor.take(modifier);
    }
    boolean isTable = cursor.take("TABLE");
    cursor.take("IF", "EXISTS");
    cursor.take("IF", "NOT", "EXISTS");
    return isTable;
  }

  private TableName table(TokenCursor cursor) {
    return server.fold(cursor.tableName(sessionDatabase));
  }
}
