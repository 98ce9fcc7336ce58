package io.icewake.mysql.binlog;

import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.MysqlSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Finds the other databases through which a write can reach the mirrored one: those with a trigger,
 * routine or view that names it, or that names another of them. The binlog has nothing of such a
 * write but its statement if the session logs statements. For any thread.
 */
final class IndirectWrites {
  private static final String NAMING =
      """
      SELECT trigger_schema FROM information_schema.triggers WHERE action_statement REGEXP ?
      UNION SELECT routine_schema FROM information_schema.routines WHERE routine_definition REGEXP ?
      UNION SELECT table_schema FROM information_schema.views WHERE view_definition REGEXP ?
      """;

  private final SharedConnection session;
  private final CapturedTables tables;

  /** It only grows, since the binlog may be behind the catalog. */
  private final Set<String> databases = ConcurrentHashMap.newKeySet();

  /** No lock is held during a search, since the session's other users may be reading the binlog. */
  private final AtomicLong changes = new AtomicLong();

  private volatile long searchedAt = -1;

  IndirectWrites(SharedConnection session, CapturedTables tables) {
    this.session = session;
    this.tables = tables;
  }

  /** Notes a statement that may have made a trigger, routine or view. */
  void catalogChanged() {
    changes.incrementAndGet();
  }

  /** Whether a write that has these folded names in it may lead to the mirrored database. */
  boolean mayFollow(Set<String> names) {
    long now = changes.get();
    if (searchedAt != now) {
      databases.addAll(session.call("look for triggers, routines and views", this::search));
      searchedAt = now;
    }
    return !Collections.disjoint(databases, names);
  }

  private Set<String> search(Connection connection) throws SQLException {
    Set<String> found = new HashSet<>();
    Deque<String> left = new ArrayDeque<>(List.of(tables.database()));
    while (!left.isEmpty()) {
      String qualifier =
          "(?i)(^|[^\\w$])\\Q%s\\E[`\"]?\\s*\\."
              .formatted(left.remove().replace("\\E", "\\E\\\\E\\Q"));
      for (List<String> row : MysqlSql.rows(connection, NAMING, qualifier, qualifier, qualifier)) {
        String other = row.get(0);
        if (found.add(tables.server().fold(other))) {
          left.add(other);
        }
      }
    }
    return found;
  }
}
