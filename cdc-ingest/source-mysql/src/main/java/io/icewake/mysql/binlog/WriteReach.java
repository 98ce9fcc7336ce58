package io.icewake.mysql.binlog;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.LoggedWrite;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Asks the server's catalog whether a write can reach any table but its target. */
record WriteReach(Connection connection, String mirroredDatabase) {
  private static final String TABLE =
      "SELECT table_type, engine FROM information_schema.tables WHERE table_schema = ? AND table_name = ?";
  private static final String TRIGGER =
      "SELECT 1 FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ?";
  private static final String FUNCTIONS =
      "SELECT UPPER(routine_name) FROM information_schema.routines WHERE routine_schema = ? AND routine_type = 'FUNCTION'";
  private static final Pattern OWN_ROWS =
      Pattern.compile("(?i)InnoDB|MyISAM|Aria|MEMORY|ARCHIVE|CSV");
  private static final Pattern GRANT = Pattern.compile("(?s)GRANT (.*?) ON (.*?) TO .*");

  /** A syntax error, and wrong arguments for a native function. */
  private static final Set<Integer> NO_STORED_FUNCTION = Set.of(1064, 1582, 1583);

  /**
   * Whether it is certain, as of now, that no trigger, view, stored function or MERGE table takes
   * part. What the user may not see could be any of these.
   *
   * @param visible further tables that the user must see
   */
  boolean endsAtTarget(LoggedWrite write, List<TableName> visible) throws SQLException {
    TableName target = write.target();
    if (!seesTriggers(target)
        || engine(target).filter(OWN_ROWS.asMatchPredicate()).isEmpty()
        || MysqlSql.value(connection, TRIGGER, target.schema(), target.table()).isPresent()) {
      return false;
    }
    // A temporary MERGE table hides a table of its name, and is not in the catalog.
    if (write.doubtful()
        && MysqlSql.value(connection, MergeTables.ANY_MYISAM, mirroredDatabase).isPresent()) {
      return false;
    }
    for (TableName table : Stream.concat(write.read().stream(), visible.stream()).toList()) {
      if (engine(table).isEmpty()) {
        return false;
      }
    }
    for (String word : write.calls()) {
      if (!isBuiltIn(word)) {
        return false;
      }
    }
    // With a space before its parentheses, a name such as COUNT can be a stored function's.
    return Collections.disjoint(
        write.calls(),
        Queries.list(connection, FUNCTIONS, row -> row.getString(1), write.database()));
  }

  /** Empty for a view, and for a table that the catalog does not show. */
  private Optional<String> engine(TableName table) throws SQLException {
    return MysqlSql.rows(connection, TABLE, table.schema(), table.table()).stream()
        .filter(row -> row.get(0).matches("BASE TABLE|SYSTEM VERSIONED"))
        .map(row -> row.get(1))
        .findFirst();
  }

  private boolean seesTriggers(TableName table) throws SQLException {
    List<String> scopes =
        List.of("*.*", MysqlSql.identifier(table.schema()) + ".*", MysqlSql.identifier(table));
    boolean granted = false;
    for (String line : Queries.list(connection, "SHOW GRANTS", row -> row.getString(1))) {
      Matcher grant = GRANT.matcher(line);
      if (line.startsWith("REVOKE") && line.contains(MysqlSql.identifier(table.schema()))) {
        return false;
      }
      granted |=
          grant.matches()
              && scopes.contains(grant.group(2).replace("\\_", "_"))
              && grant.group(1).matches("ALL PRIVILEGES|([^(]*, )?TRIGGER(, .*)?");
    }
    return granted;
  }

  /**
   * Has the server parse a call, which it does not run. The connection has no database, so a name
   * that could be a stored function's gives an error of its own.
   */
  private boolean isBuiltIn(String word) {
    try {
      Queries.execute(connection, "PREPARE icewake_call FROM 'SELECT %s()'".formatted(word));
      return true;
    } catch (SQLException e) {
      return NO_STORED_FUNCTION.contains(e.getErrorCode());
    }
  }
}
