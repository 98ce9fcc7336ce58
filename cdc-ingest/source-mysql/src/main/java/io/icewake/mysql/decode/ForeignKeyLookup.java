package io.icewake.mysql.decode;

import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.catalog.ForeignKeyCatalog;
import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.ddl.ForeignKeyClause;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.ddl.TableEffect.Altered;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** What a decoder may ask the server about foreign keys. The answers are ahead of the binlog. */
public final class ForeignKeyLookup {
  private static final String READING = "read the foreign keys";

  private final SharedConnection session;
  private final BinlogClient log;
  private final Supplier<BinlogPosition> end;

  /** Takes what gives the present end of the binlog. */
  public ForeignKeyLookup(
      SharedConnection session, BinlogClient log, Supplier<BinlogPosition> end) {
    this.session = session;
    this.log = log;
    this.end = end;
  }

  TableName name(String id) {
    return log.tables().name(id);
  }

  BinlogPosition end() {
    return end.get();
  }

  Optional<ForeignKeyGraph> graph(String table, String asOf) {
    return session.call(READING, connection -> catalog(connection).graph(name(table), asOf));
  }

  /** The keys that a statement added and those that lead to them, if that much is certain. */
  Optional<ForeignKeyGraph> added(String table, List<ForeignKeyClause> keys, String position) {
    Predicate<TableEffect> converts =
        one -> one instanceof Altered alter && alter.tableId().equals(table) && alter.namesEngine();
    return session
        .call(READING, connection -> catalog(connection).graph(name(table), keys))
        .filter(found -> isUnchangedSince(position, found.parents(), converts));
  }

  /** Whether the binlog gives every event of these tables after a position. It will from now on. */
  boolean watch(Set<String> tables, String position) {
    log.tables().watch(tables, end);
    return log.tables().givesAll(tables, position);
  }

  /** Whether these tables have certainly kept their columns and keys since a position. */
  boolean isUnchangedSince(String position, Set<String> tables, Predicate<TableEffect> alsoCounts) {
    Predicate<TableEffect> sought = alsoCounts.or(effect -> changes(effect, tables));
    return watch(tables, position) && log.isFreeOf(BinlogPosition.parse(position), end(), sought);
  }

  private static boolean changes(TableEffect effect, Set<String> tables) {
    String id = effect.tableId();
    return (tables.contains(id) || id.equals(SchemaChangeEvent.EVERY_TABLE))
        && (effect instanceof Altered altered
            ? altered.touchesColumns() || altered.touchesConstraints()
            : !(effect instanceof Rewritten));
  }

  private ForeignKeyCatalog catalog(Connection connection) {
    return new ForeignKeyCatalog(connection, log.tables());
  }
}
