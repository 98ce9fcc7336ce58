package io.icewake.mysql.decode;

import io.icewake.failure.SetupException;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.binlog.Noticed;
import io.icewake.mysql.catalog.ForeignKeyCatalog;
import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.Effect;
import io.icewake.mysql.ddl.ForeignKeyClause;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.LogEvent;
import io.icewake.source.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** What a decoder may ask the server about foreign keys. The answers are ahead of the log. */
public final class ForeignKeyLookup {
  private static final String READING = "read the foreign keys";

  private final SharedConnection session;
  private final Supplier<ServerInfo> server;
  private final BinlogClient log;
  private final Supplier<BinlogPosition> end;

  private interface Question<T> {
    T ask(ForeignKeyCatalog catalog) throws SQLException, ForeignKeyCatalog.UnreadableTable;
  }

  /**
   * Asks nothing yet.
   *
   * @param end gives the present end of the log
   */
  public ForeignKeyLookup(
      SharedConnection session,
      Supplier<ServerInfo> server,
      BinlogClient log,
      Supplier<BinlogPosition> end) {
    this.session = session;
    this.server = server;
    this.log = log;
    this.end = end;
  }

  ServerInfo server() {
    return server.get();
  }

  TableName name(String id) {
    return log.parents().name(id);
  }

  BinlogPosition end() {
    return end.get();
  }

  Optional<ForeignKeyGraph> ancestry(String table, String asOf) {
    return ask(catalog -> catalog.ancestry(name(table), asOf));
  }

  /** The keys that a statement added and those that lead to them, if that much is certain. */
  Optional<ForeignKeyGraph> added(String table, List<ForeignKeyClause> keys, String position) {
    return ask(catalog -> catalog.keepsKeys(name(table)))
        .filter(kept -> kept)
        .flatMap(kept -> ask(catalog -> catalog.leadingTo(name(table), keys)))
        .filter(
            found ->
                isNoneSince(
                    position,
                    found.parents(),
                    event -> changes(event, found.parents()) || converts(event, table)));
  }

  /** Whether the log gives every event of these tables after a position. It will from now on. */
  boolean watch(Set<String> tables, String position) {
    log.parents().watch(tables, end);
    return log.parents().givesAll(tables, position);
  }

  /**
   * Whether it is certain that these tables have had the same columns and keys since a position.
   */
  boolean isUnchangedSince(String position, Set<String> tables) {
    return isNoneSince(position, tables, event -> changes(event, tables));
  }

  private boolean isNoneSince(String position, Set<String> tables, Predicate<LogEvent> sought) {
    BinlogPosition start = BinlogPosition.parse(position);
    if (!watch(tables, position) || !start.server().equals(server().id())) {
      return false;
    }
    AtomicBoolean kept = new AtomicBoolean(true);
    try {
      log.read(
          start, end(), table -> false, event -> kept.compareAndSet(sought.test(event), false));
    } catch (SetupException purged) {
      return false;
    }
    return kept.get();
  }

  private static boolean converts(LogEvent event, String table) {
    return event instanceof LogEvent.Notice notice
        && notice.tableId().equals(table)
        && ForeignKeyClause.namesEngine(Noticed.parse(notice.text()).effect().clauses());
  }

  private static boolean changes(LogEvent event, Set<String> tables) {
    if (!(event instanceof LogEvent.Notice notice)
        || !(tables.contains(notice.tableId())
            || notice.tableId().equals(LogEvent.Notice.EVERY_TABLE))) {
      return false;
    }
    Effect effect = Noticed.parse(notice.text()).effect();
    return effect.sort() == Effect.Sort.ALTERED
        ? ForeignKeyClause.mayBeChangedBy(effect.clauses())
        : effect.sort() != Effect.Sort.REWRITTEN;
  }

  private <T> Optional<T> ask(Question<T> question) {
    return session.call(
        READING,
        connection -> {
          try {
            return Optional.of(
                question.ask(new ForeignKeyCatalog(connection, server(), log.parents())));
          } catch (ForeignKeyCatalog.UnreadableTable e) {
            return Optional.empty();
          }
        });
  }
}
