package io.icewake.mysql.binlog;

import static io.icewake.source.SchemaChangeEvent.EVERY_TABLE;

import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.ddl.StatementParser;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** What a logged statement did to the tables that it names, and to others. For any thread. */
public final class StatementInterpreter {
  private static final String INDIRECT =
      "a session logged a statement in place of its rows, in a database whose triggers, routines or views lead here";
  private static final String NAMING =
      """
      SELECT trigger_schema FROM information_schema.triggers WHERE action_statement REGEXP ?
      UNION SELECT routine_schema FROM information_schema.routines WHERE routine_definition REGEXP ?
      UNION SELECT table_schema FROM information_schema.views WHERE view_definition REGEXP ?
      """;

  private final SharedConnection session;
  private final CapturedTables tables;
  private final MergeTables merges;

  /** What the searches found. It only grows, since the binlog may be behind the catalog. */
  private final Set<String> databases = ConcurrentHashMap.newKeySet();

  /** No lock is held during a search, since the session's other users may be reading the binlog. */
  private final AtomicLong changes = new AtomicLong();

  private volatile long searchedAt = -1;

  StatementInterpreter(SharedConnection session, CapturedTables tables, MergeTables merges) {
    this.session = session;
    this.tables = tables;
    this.merges = merges;
  }

  List<TableEffect> effects(SqlStatement statement) {
    StatementParser.Outcome parsed = StatementParser.parse(statement, tables);
    List<TableEffect> effects = new ArrayList<>(parsed.effects());
    if (parsed.namesInWrite().isEmpty()) {
      // It may have made a trigger, routine or view.
      changes.incrementAndGet();
      effects.addAll(merges.effects(statement));
    } else if (effects.stream().noneMatch(one -> one.tableId().equals(EVERY_TABLE))) {
      effects.addAll(merges.effectsOfWrite(parsed.namesInWrite()));
      if (mayLeadHere(parsed.namesInWrite())) {
        effects.add(new Rewritten(EVERY_TABLE, INDIRECT));
      }
    }
    return effects;
  }

  /** Whether a write that has these folded names in it may lead to the mirrored database. */
  private boolean mayLeadHere(Set<String> names) {
    long now = changes.get();
    if (searchedAt != now) {
      databases.addAll(session.call("look for triggers, routines and views", this::search));
      searchedAt = now;
    }
    return !Collections.disjoint(databases, names);
  }

  /**
   * Finds the other databases through which a write can reach the mirrored one: those with a
   * trigger, routine or view that names it, or that names another of them. The binlog has nothing
   * of such a write but its statement if the session logs statements.
   */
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
