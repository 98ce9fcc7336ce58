package io.icewake.mysql.binlog;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.MergeTable;
import io.icewake.mysql.ddl.MergeTableParser;
import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The server's MERGE tables, for any thread. The binlog has a write through one under the MERGE
 * table's name, although it changes the MyISAM tables of its union.
 *
 * <p>Each name keeps every definition that it may have had since the checkpoint: the stored ones,
 * the catalog's, and those in the binlog. A write is applied where all agree on its table.
 * Otherwise each table that it may have changed is copied again.
 */
public final class MergeTables {
  static final String WRITTEN = "it was written to through a MERGE table";
  private static final int MOST_ENGINES_KEPT = 10_000;
  private static final String ENGINE =
      "SELECT engine FROM information_schema.tables WHERE table_schema = ? AND table_name = ?";
  static final String ANY_MYISAM =
      "SELECT 1 FROM information_schema.tables WHERE table_schema = ? AND engine = 'MyISAM' LIMIT 1";
  private static final String ALL =
      """
      SELECT table_schema, table_name FROM information_schema.tables
      WHERE engine = 'MRG_MyISAM' AND table_schema NOT IN ('information_schema', 'performance_schema')
      """;

  private final SharedConnection session;
  private final CapturedTables tables;

  /** For each, {@link Stored#goneBy}. */
  private final Map<MergeTable, String> definitions = new LinkedHashMap<>();

  private final Map<TableName, String> engines = new ConcurrentHashMap<>();

  /**
   * A definition as a checkpoint keeps it.
   *
   * @param goneBy a position at which the catalog no longer had it; else empty
   */
  public record Stored(MergeTable table, String goneBy) {}

  MergeTables(SharedConnection session, CapturedTables tables) {
    this.session = session;
    this.tables = tables;
  }

  public synchronized List<Stored> stored() {
    List<Stored> all = new ArrayList<>();
    definitions.forEach((table, goneBy) -> all.add(new Stored(table, goneBy)));
    return all;
  }

  public synchronized void restore(List<Stored> stored) {
    stored.forEach(one -> definitions.put(one.table(), one.goneBy()));
  }

  /** Adds the catalog's definitions, and forgets those that were gone before a start. */
  public void load(BinlogPosition start, Supplier<BinlogPosition> end) {
    List<MergeTable> present = session.call("list the MERGE tables", this::list);
    String now = stored().isEmpty() ? "" : end.get().text();
    synchronized (this) {
      definitions
          .values()
          .removeIf(by -> !by.isEmpty() && !start.isBefore(BinlogPosition.parse(by)));
      definitions.replaceAll((table, by) -> by.isEmpty() ? now : by);
      present.forEach(table -> definitions.put(table, ""));
    }
  }

  /** Learns from a statement, and gives what it did to the database's tables through a union. */
  synchronized List<TableEffect> effects(SqlStatement statement) {
    engines.clear();
    MergeTableParser.Outcome outcome =
        MergeTableParser.read(statement, tables.server(), this::named);
    outcome.defined().forEach(table -> definitions.put(table, ""));
    return rewritten(outcome.truncated().stream());
  }

  /** For a write that was logged as a statement, with these folded names in it. */
  synchronized List<TableEffect> effectsOfWrite(Set<String> names) {
    return rewritten(
        definitions.keySet().stream()
            .filter(
                merge -> names.containsAll(List.of(merge.name().schema(), merge.name().table())))
            .flatMap(merge -> merge.union().stream()));
  }

  private List<TableEffect> rewritten(Stream<TableName> changed) {
    return changed
        .filter(table -> tables.isOwnDatabase(table.schema()))
        .<TableEffect>map(table -> new Rewritten(table.table(), WRITTEN))
        .toList();
  }

  /**
   * The one table that a write through a MERGE table changed, if that is certain.
   *
   * @param mapped the statement's table maps, of which those of the union follow the MERGE table's
   */
  Optional<TableName> target(TableName written, boolean inserts, List<TableName> mapped) {
    List<Optional<TableName>> targets =
        named(written).stream()
            .filter(merge -> mapped.get(0).equals(written))
            .filter(merge -> merge.union().equals(mapped.subList(1, mapped.size())))
            .map(merge -> merge.target(inserts))
            .distinct()
            .toList();
    return targets.size() == 1 ? targets.get(0) : Optional.empty();
  }

  /** Whether a write to one table may have changed another, which has the same column types. */
  boolean mayHold(TableName written, TableName other) {
    if (named(written).stream().anyMatch(merge -> merge.union().contains(other))) {
      return true;
    }
    // The user may have no privilege on a MERGE table, and then sees nothing of it.
    return engine(other).matches("(?i)MyISAM|") && engine(written).matches("(?i)MRG_MyISAM|");
  }

  synchronized List<MergeTable> named(TableName name) {
    return definitions.keySet().stream().filter(merge -> merge.name().equals(name)).toList();
  }

  /** Empty for a table that the catalog does not show. */
  private String engine(TableName table) {
    if (engines.size() > MOST_ENGINES_KEPT) {
      engines.clear();
    }
    String engine = engines.get(table);
    if (engine == null) {
      SharedConnection.Work<Optional<String>> lookUp =
          connection -> MysqlSql.value(connection, ENGINE, table.schema(), table.table());
      engine = session.call("look up the engine of " + table, lookUp).orElse("");
      engines.put(table, engine);
    }
    return engine;
  }

  private List<MergeTable> list(Connection connection) throws SQLException {
    List<MergeTable> found = new ArrayList<>();
    if (MysqlSql.value(connection, ANY_MYISAM, tables.database()).isEmpty()) {
      return found;
    }
    for (TableName table :
        Queries.list(connection, ALL, row -> new TableName(row.getString(1), row.getString(2)))) {
      try {
        String show = "SHOW CREATE TABLE " + MysqlSql.identifier(table);
        String sql = Queries.one(connection, show, row -> row.getString(2));
        SqlStatement create = new SqlStatement(sql, table.schema(), 0, "", false);
        found.addAll(MergeTableParser.read(create, tables.server(), name -> List.of()).defined());
      } catch (SQLException e) {
        // One whose union lacks a table, or does not fit it, can be neither shown nor written to.
        if (!MysqlErrors.isDenied(e)
            && !MysqlErrors.isRedefined(e)
            && !MysqlErrors.isBrokenUnion(e)) {
          throw e;
        }
      }
    }
    return found;
  }
}
