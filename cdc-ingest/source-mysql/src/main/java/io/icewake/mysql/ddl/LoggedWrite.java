package io.icewake.mysql.ddl;

import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.SqlToken.Form;
import io.icewake.source.TableName;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * A statement in the binlog that writes to one table, with all else through which it could write.
 * Names are folded.
 *
 * @param database the session's, in which stored functions are looked up
 * @param read the tables or views that it reads, and perhaps other names
 * @param calls in upper case, the words before parentheses, of which any may be a stored function
 * @param doubtful whether a name may be a temporary table's, as MySQL says of many a DELETE
 */
public record LoggedWrite(
    TableName target, String database, Set<TableName> read, Set<String> calls, boolean doubtful) {
  private static final Pattern MODIFIER =
      Pattern.compile("LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE|INTO");
  private static final Pattern BEGINS_TABLES = Pattern.compile("FROM|JOIN|STRAIGHT_JOIN|TABLE");
  private static final Pattern ENDS_TABLES =
      Pattern.compile("SELECT|WHERE|GROUP|HAVING|ORDER|LIMIT|UNION|UPDATE");

  /** The tokens within one pair of parentheses, which may stand where a table is expected. */
  private record Level(List<SqlToken> tokens, boolean listsTables) {}

  /** Empty for any other statement, and for one that may write to several tables. */
  public static Optional<LoggedWrite> of(SqlStatement statement, ServerInfo server) {
    if (SessionSettings.of(statement, server).emulates()) {
      return Optional.empty();
    }
    try {
      TokenCursor cursor = new TokenCursor(statement.tokens(server));
      TableName target = server.fold(takeTarget(cursor, statement.database()));
      LoggedWrite write =
          new LoggedWrite(
              target, statement.database(), new HashSet<>(), new HashSet<>(), statement.doubtful());
      Deque<Level> levels = new ArrayDeque<>(List.of(new Level(cursor.rest(), false)));
      while (!levels.isEmpty()) {
        write.read(levels.pop(), levels, server);
      }
      return Optional.of(write);
    } catch (UnsupportedDdlException e) {
      return Optional.empty();
    }
  }

  private static TableName takeTarget(TokenCursor cursor, String database) {
    String verb = cursor.next().keyword();
    UnsupportedDdlException.throwIf(!verb.matches("INSERT|REPLACE|UPDATE|DELETE"));
    // QUICK is not reserved, so elsewhere it is a name.
    while (MODIFIER.matcher(cursor.keyword()).matches()
        && (verb.equals("DELETE") || !cursor.keyword().equals("QUICK"))) {
      cursor.next();
    }
    UnsupportedDdlException.throwIf(verb.equals("DELETE") && !cursor.take("FROM"));
    TableName target = cursor.tableName(database);
    if (verb.matches("INSERT|REPLACE")) {
      if (cursor.rest().size() > 1 && cursor.rest().get(1).keyword().equals("VALUE")) {
        cursor.next();
      }
      cursor.take("VALUE");
      return target;
    }
    String next = verb.equals("UPDATE") ? "SET" : "WHERE|ORDER|LIMIT";
    if (!cursor.isAtEnd() && !cursor.keyword().matches(next)) {
      cursor.take("AS");
      cursor.name();
    }
    UnsupportedDdlException.throwIf(!cursor.isAtEnd() && !cursor.keyword().matches(next));
    return target;
  }

  /** Where it cannot tell that a list of tables has ended, it takes a column for a table. */
  private void read(Level level, Deque<Level> inner, ServerInfo server) {
    TokenCursor cursor = new TokenCursor(level.tokens);
    boolean inTables = level.listsTables;
    boolean expectsTable = inTables;
    boolean selects = false;
    SqlToken last = new SqlToken(Form.SYMBOL, "", List.of());
    boolean qualified = false;
    while (!cursor.isAtEnd()) {
      if (expectsTable && !cursor.isAt(Form.PARENTHESES) && !cursor.keyword().equals("SELECT")) {
        if (!cursor.take("DUAL")) {
          read.add(server.fold(cursor.tableName(database)));
        }
        UnsupportedDdlException.throwIf(cursor.isAt(Form.PARENTHESES));
        expectsTable = false;
        continue;
      }
      SqlToken token = cursor.next();
      if (token.form() == Form.PARENTHESES) {
        if (last.mayBeName() && !expectsTable) {
          UnsupportedDdlException.throwIf(qualified || !last.keyword().matches("\\w+"));
          calls.add(last.keyword());
        }
        inner.push(new Level(token.inside(), expectsTable));
      }
      // After a point a keyword may be a name, and after FOR it is part of an index hint.
      qualified = last.keyword().equals(".");
      boolean mayEnd = !qualified && !last.keyword().equals("FOR");
      String keyword = token.keyword();
      // The server reads a keyword that follows a number with no space, and the lexer does not.
      UnsupportedDdlException.throwIf(keyword.matches("\\d.*(FROM|JOIN|SELECT)"));
      selects |= keyword.equals("SELECT");
      boolean begins =
          BEGINS_TABLES.matcher(keyword).matches() && (selects || !keyword.equals("FROM"));
      inTables = begins || (inTables && !(mayEnd && ENDS_TABLES.matcher(keyword).matches()));
      expectsTable = begins || (inTables && keyword.equals(","));
      last = token;
    }
  }
}
