package io.icewake.mysql.decode;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.catalog.ForeignKeyCatalog;
import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.ddl.ForeignKeyClause;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.ddl.TableEffect.Altered;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.MysqlCollations;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * What the decoders of one source may ask the server, from any thread. The answers are ahead of the
 * binlog.
 *
 * @param end gives the present end of the binlog
 * @param catalog describes a table as it is now
 * @param confidential for a table, the columns whose values may not be stored
 */
public record DecoderContext(
    BinlogClient log,
    SharedConnection session,
    MysqlCollations collations,
    Supplier<BinlogPosition> end,
    Function<TableName, Optional<MysqlTableDetails>> catalog,
    Function<TableName, Predicate<String>> confidential) {
  private static final String READING = "read the foreign keys";

  boolean isMariadb() {
    return log.tables().server().isMariadb();
  }

  /** Whether sessions copy each table that they alter, unless they choose otherwise. */
  boolean alwaysCopies() {
    return session.call(
        "look up old_alter_table",
        connection -> Queries.isTrue(connection, "SELECT @@global.old_alter_table"));
  }

  TableName name(String id) {
    return log.tables().name(id);
  }

  Optional<ForeignKeyGraph> graph(String table, String asOf) {
    return session.call(READING, connection -> keyCatalog(connection).graph(name(table), asOf));
  }

  /** The keys that a statement added and those that lead to them, if that much is certain. */
  Optional<ForeignKeyGraph> addedKeys(String table, List<ForeignKeyClause> keys, String position) {
    Predicate<TableEffect> converts =
        one -> one instanceof Altered alter && alter.tableId().equals(table) && alter.namesEngine();
    return session
        .call(READING, connection -> keyCatalog(connection).graph(name(table), keys))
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
    return watch(tables, position)
        && log.isFreeOf(BinlogPosition.parse(position), end.get(), sought);
  }

  private static boolean changes(TableEffect effect, Set<String> tables) {
    String id = effect.tableId();
    return (tables.contains(id) || id.equals(SchemaChangeEvent.EVERY_TABLE))
        && (effect instanceof Altered altered
            ? altered.touchesColumns() || altered.touchesConstraints()
            : !(effect instanceof Rewritten));
  }

  private ForeignKeyCatalog keyCatalog(Connection connection) {
    return new ForeignKeyCatalog(connection, log.tables());
  }
}
