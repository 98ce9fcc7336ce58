package io.icewake.mysql.catalog;

import static java.util.Objects.requireNonNullElse;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.connect.Errors;
import io.icewake.mysql.connect.Server;
import io.icewake.mysql.connect.Sql;
import io.icewake.mysql.ddl.Constraint;
import io.icewake.mysql.ddl.TypeSyntax;
import io.icewake.mysql.log.ParentTables;
import io.icewake.mysql.types.ColumnType;
import io.icewake.mysql.types.Kind;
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

/** One look at the foreign keys that have actions. It asks about each table once. */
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
  private static final Constraint.Declared NOTHING =
      new Constraint.Declared(List.of(), List.of(), false, false);

  private final Connection connection;
  private final Server server;
  private final ParentTables ids;
  private final Map<TableName, Constraint.Declared> declared = new HashMap<>();
  private final Map<TableName, List<Listed>> listed = new HashMap<>();

  private record Listed(String name, Optional<ColumnType> type, String collation) {}

  /** A table on the way cannot be described, so its part in a cascade is not known. */
  public static final class Undescribed extends Exception {
    private static final long serialVersionUID = 1L;

    private final transient TableName table;
    private final boolean denied;

    Undescribed(TableName table, boolean denied) {
      super(table + (denied ? " may not be read by the user" : " is locked"), null, false, false);
      this.table = table;
      this.denied = denied;
    }

    /** Why a table below it cannot be mirrored, unless this passes by itself. */
    Optional<Finding> refusal(TableName child, Grants grants) {
      String message =
          "%s is left out: changes of %s cascade to it, and the user may not read that table."
              .formatted(child, table);
      return denied
          ? Optional.of(
              new Finding(
                  Finding.Severity.WARNING,
                  child,
                  message,
                  "Grant SELECT on %s, or exclude %s.".formatted(table, child),
                  List.of(grants.grant("SELECT", Sql.identifier(table)))))
          : Optional.empty();
    }
  }

  public ForeignKeyCatalog(Connection connection, Server server, ParentTables ids) {
    this.connection = connection;
    this.server = server;
    this.ids = ids;
  }

  /** The names of a database's tables that have any foreign key. */
  public Set<String> children(String database) throws SQLException {
    return Set.copyOf(Queries.list(connection, CHILDREN, row -> row.getString(1), database));
  }

  /** Whether the server enforces foreign keys above the engine, and so logs what they change. */
  public boolean logsActions() throws SQLException {
    return Sql.show(connection, "GLOBAL VARIABLES", "innodb_native_foreign_keys")
        .containsValue("OFF");
  }

  /** All that can reach a table. */
  public Ancestry ancestry(TableName table, String asOf) throws SQLException, Undescribed {
    Constraint.Declared own = declared(table);
    Ancestry found = leadingTo(table, own.acting());
    List<String> computedFrom = own.computedFrom();
    return new Ancestry(found.links(), found.columns(), computedFrom, asOf, "");
  }

  /** Whether a table's engine keeps foreign keys. The others accept the clause and ignore it. */
  public boolean keepsKeys(TableName table) throws SQLException, Undescribed {
    return declared(table).innodb();
  }

  /** Some keys of a table, and all keys whose actions can lead to theirs. */
  public Ancestry leadingTo(TableName table, List<Constraint> keys)
      throws SQLException, Undescribed {
    List<Ancestry.Link> links = new ArrayList<>();
    Map<String, List<String>> columns = new HashMap<>();
    for (Constraint key : keys) {
      links.add(link(table, key));
    }
    for (int next = 0; next < links.size(); next++) {
      ForeignKey key = links.get(next).key();
      TableName parent = ids.name(key.parent());
      columns.put(key.parent(), columns(parent).stream().map(Listed::name).toList());
      for (Constraint above : declared(parent).acting()) {
        if (key(parent, above, List.of()).setsOff(key)) {
          Ancestry.Link link = link(parent, above);
          if (!links.contains(link)) {
            links.add(link);
          }
        }
      }
    }
    return new Ancestry(links, columns, List.of(), "", "");
  }

  private Ancestry.Link link(TableName child, Constraint constraint)
      throws SQLException, Undescribed {
    List<ColumnType> types = new ArrayList<>();
    List<String> collations = new ArrayList<>();
    for (String name : constraint.parentColumns()) {
      Optional<Listed> column =
          columns(constraint.parent()).stream().filter(one -> one.name.equals(name)).findFirst();
      Optional<ColumnType> type = column.flatMap(Listed::type);
      type.ifPresent(types::add);
      boolean text =
          type.filter(one -> one.kind() == Kind.CHAR || one.kind() == Kind.VARCHAR).isPresent();
      collations.add(text ? column.orElseThrow().collation : "");
    }
    // A system-versioned table logs a delete as an update, and has rows that are not present ones.
    // One of another engine sets off nothing, but only until it is converted.
    Constraint.Declared parent = declared(constraint.parent());
    boolean readable = !parent.versioned() && parent.innodb() && types.size() == collations.size();
    return new Ancestry.Link(
        constraint.name(), key(child, constraint, collations), readable ? types : List.of());
  }

  private ForeignKey key(TableName child, Constraint constraint, List<String> collations) {
    return new ForeignKey(
        ids.id(child),
        constraint.columns(),
        ids.id(constraint.parent()),
        constraint.parentColumns(),
        constraint.onDelete(),
        constraint.onUpdate(),
        collations);
  }

  /** MariaDB's catalog hides the actions from a user who may only read. */
  private Constraint.Declared declared(TableName table) throws SQLException, Undescribed {
    Constraint.Declared known = declared.get(table);
    if (known == null) {
      try {
        String sql = "SHOW CREATE TABLE " + Sql.identifier(table);
        String statement = Queries.one(connection, sql, row -> row.getString(2));
        known = Constraint.declared(statement, table.schema(), server.isMariadb());
      } catch (SQLException e) {
        if (Errors.isBlocked(e) || (Errors.isDenied(e) && !logsActions())) {
          throw new Undescribed(table, Errors.isDenied(e));
        }
        if (!Errors.isRedefined(e) && !Errors.isDenied(e) && e.getErrorCode() != UNKNOWN_DATABASE) {
          throw e;
        }
        known = NOTHING;
      }
      declared.put(table, known);
    }
    return known;
  }

  private List<Listed> columns(TableName table) throws SQLException {
    List<Listed> known = listed.get(table);
    if (known == null) {
      known =
          Queries.list(
              connection,
              COLUMNS,
              row ->
                  new Listed(
                      Constraint.fold(row.getString(1)),
                      TypeSyntax.ofCatalog(
                          row.getString(2), requireNonNullElse(row.getString(3), "")),
                      requireNonNullElse(row.getString(4), "")),
              table.schema(),
              table.table());
      listed.put(table, known);
    }
    return known;
  }
}
