package io.icewake.mysql.catalog;

import static io.icewake.failure.StandardErrorCode.TABLE_UNREADABLE;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.ForeignKeyClause;
import io.icewake.mysql.ddl.TypeParser;
import io.icewake.mysql.types.MysqlType;
import io.icewake.source.Finding;
import io.icewake.source.ForeignKey;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One reading of the foreign keys that have actions. It asks about each table once. */
public final class ForeignKeyCatalog {
  private static final String CHILDREN =
      """
      SELECT DISTINCT table_name FROM information_schema.key_column_usage
      WHERE table_schema = ? AND referenced_table_name IS NOT NULL
      """;
  private static final String COLUMNS =
      """
      SELECT column_name, column_type, character_set_name, collation_name
      FROM information_schema.columns WHERE table_schema = ? AND table_name = ?
      ORDER BY ordinal_position
      """;
  private static final int UNKNOWN_DATABASE = 1049;
  private static final ForeignKeyClause.Declared NOTHING =
      new ForeignKeyClause.Declared(List.of(), List.of(), false, false);

  private final Connection connection;
  private final CapturedTables tables;
  private final Map<TableName, ForeignKeyClause.Declared> declared = new HashMap<>();
  private final Map<TableName, List<ReferencedColumn>> listed = new HashMap<>();

  /** The table that the last search ended at because the user may not read it. */
  private @Nullable TableName denied;

  private record ReferencedColumn(String name, Optional<MysqlType> type, String collation) {}

  /** A table on the way cannot be described, so its part in a cascade is not known. */
  private static final class UnreadableTable extends SQLException {
    private static final long serialVersionUID = 1L;
  }

  public ForeignKeyCatalog(Connection connection, CapturedTables tables) {
    this.connection = connection;
    this.tables = tables;
  }

  /** The names of a database's tables that have any foreign key. */
  Set<String> children(String database) throws SQLException {
    return Set.copyOf(Queries.list(connection, CHILDREN, row -> row.getString(1), database));
  }

  /** All that can reach a table; empty if some table on the way cannot be described. */
  public Optional<ForeignKeyGraph> graph(TableName table, String asOf) throws SQLException {
    try {
      ForeignKeyClause.Declared own = declared(table);
      return Optional.of(leadingTo(table, own.acting(), own.computedFrom(), asOf));
    } catch (UnreadableTable e) {
      return Optional.empty();
    }
  }

  /** The same for some keys. Engines other than InnoDB accept the clause and ignore it. */
  public Optional<ForeignKeyGraph> graph(TableName table, List<ForeignKeyClause> keys)
      throws SQLException {
    try {
      return declared(table).innodb()
          ? Optional.of(leadingTo(table, keys, List.of(), ""))
          : Optional.empty();
    } catch (UnreadableTable e) {
      return Optional.empty();
    }
  }

  /** Why a table whose graph has just come out empty is left out, unless that passes by itself. */
  Optional<Finding> refusal(TableName child, UserGrants grants) {
    if (denied == null) {
      return Optional.empty();
    }
    String reason = "changes of " + denied + " cascade to it, and the user may not read that table";
    String fix = "Grant SELECT on %s, or exclude %s.".formatted(denied, child);
    List<String> sql = List.of(grants.grant("SELECT", MysqlSql.identifier(denied)));
    return Optional.of(Finding.leftOut(TABLE_UNREADABLE, child, reason, fix).withSql(sql));
  }

  /** Whether the server enforces foreign keys above the engine, and so logs what they change. */
  private boolean logsActions() throws SQLException {
    return MysqlSql.show(connection, "GLOBAL VARIABLES", "innodb_native_foreign_keys")
        .containsValue("OFF");
  }

  /** Some keys of a table, and all keys whose actions can lead to theirs. */
  private ForeignKeyGraph leadingTo(
      TableName table, List<ForeignKeyClause> keys, List<String> computedFrom, String asOf)
      throws SQLException {
    List<ForeignKeyGraph.Link> links = new ArrayList<>();
    Map<String, List<String>> columns = new HashMap<>();
    for (ForeignKeyClause key : keys) {
      links.add(link(table, key));
    }
    for (int next = 0; next < links.size(); next++) {
      ForeignKey key = links.get(next).key();
      TableName parent = tables.name(key.parent());
      columns.put(key.parent(), columns(parent).stream().map(ReferencedColumn::name).toList());
      for (ForeignKeyClause above : declared(parent).acting()) {
        if (key(parent, above, List.of()).triggers(key)) {
          ForeignKeyGraph.Link link = link(parent, above);
          if (!links.contains(link)) {
            links.add(link);
          }
        }
      }
    }
    return new ForeignKeyGraph(links, columns, computedFrom, asOf, "");
  }

  private ForeignKeyGraph.Link link(TableName child, ForeignKeyClause constraint)
      throws SQLException {
    List<MysqlType> types = new ArrayList<>();
    List<String> collations = new ArrayList<>();
    for (String name : constraint.parentColumns()) {
      Optional<ReferencedColumn> column =
          columns(constraint.parent()).stream().filter(one -> one.name.equals(name)).findFirst();
      Optional<MysqlType> type = column.flatMap(ReferencedColumn::type);
      type.ifPresent(types::add);
      boolean text = type.isPresent() && type.get().kind().isCharOrVarchar();
      collations.add(text ? column.orElseThrow().collation : "");
    }
    // A system-versioned table logs a delete as an update, and has rows that are not present ones.
    // One of another engine sets off nothing, but only until it is converted.
    ForeignKeyClause.Declared parent = declared(constraint.parent());
    boolean readable = !parent.versioned() && parent.innodb() && types.size() == collations.size();
    return new ForeignKeyGraph.Link(
        constraint.name(), key(child, constraint, collations), readable ? types : List.of());
  }

  private ForeignKey key(TableName child, ForeignKeyClause constraint, List<String> collations) {
    return new ForeignKey(
        tables.id(child),
        constraint.columns(),
        tables.id(constraint.parent()),
        constraint.parentColumns(),
        constraint.onDelete(),
        constraint.onUpdate(),
        collations);
  }

  /** MariaDB's catalog hides the actions from a user who may only read. */
  private ForeignKeyClause.Declared declared(TableName table) throws SQLException {
    ForeignKeyClause.Declared known = declared.get(table);
    if (known == null) {
      try {
        String sql = "SHOW CREATE TABLE " + MysqlSql.identifier(table);
        String statement = Queries.one(connection, sql, row -> row.getString(2));
        known = ForeignKeyClause.declared(statement, table.schema(), tables.server().isMariadb());
      } catch (SQLException e) {
        if (MysqlErrors.isBlocked(e) || (MysqlErrors.isDenied(e) && !logsActions())) {
          denied = MysqlErrors.isDenied(e) ? table : null;
          throw new UnreadableTable();
        }
        if (!MysqlErrors.isRedefined(e)
            && !MysqlErrors.isDenied(e)
            && e.getErrorCode() != UNKNOWN_DATABASE) {
          throw e;
        }
        known = NOTHING;
      }
      declared.put(table, known);
    }
    return known;
  }

  private List<ReferencedColumn> columns(TableName table) throws SQLException {
    List<ReferencedColumn> known = listed.get(table);
    if (known == null) {
      known = new ArrayList<>();
      for (List<String> row : MysqlSql.rows(connection, COLUMNS, table.schema(), table.table())) {
        Optional<MysqlType> type = TypeParser.ofCatalog(row.get(1), row.get(2));
        known.add(new ReferencedColumn(ForeignKeyClause.fold(row.get(0)), type, row.get(3)));
      }
      listed.put(table, known);
    }
    return known;
  }
}
