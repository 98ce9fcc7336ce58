package io.icewake.postgres.catalog;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the tables whose rows a column's type holds, through any nesting of types. */
public final class RowTypeQuery {
  /** PostgreSQL's own types have lower OIDs, and hold no user's rows. */
  private static final long FIRST_USER_OID = 16384;

  /** Stands for whatever a type held that has been dropped since the WAL used it. */
  private static final TableName UNKNOWN = new TableName("", "");

  // A partition's or a child's row is its parent's too, and a typed table's row is its type's.
  private static final String QUERY =
      """
      WITH RECURSIVE used(root, oid) AS (
        SELECT oid, oid FROM unnest(?::int8[]::oid[]) oid
        UNION
        SELECT used.root, part FROM used JOIN pg_type t ON t.oid = used.oid, LATERAL (
          SELECT t.typbasetype UNION ALL SELECT t.typelem
          UNION ALL SELECT atttypid FROM pg_attribute
            WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
          UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
          UNION ALL SELECT reltype FROM pg_inherits JOIN pg_class ON pg_class.oid = inhparent
            WHERE inhrelid = t.typrelid) parts(part)
        WHERE part >= %d::oid)
      SELECT used.root::int8, t.oid IS NULL, n.nspname, c.relname
      FROM used LEFT JOIN pg_type t ON t.oid = used.oid
        LEFT JOIN pg_class c ON t.typtype = 'c'
          AND (c.oid = t.typrelid OR c.reloftype = t.oid) AND c.relkind <> 'c'
        LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE t.oid IS NULL OR t.typtype = 'c'
      """
          .formatted(FIRST_USER_OID);

  private record Use(long type, Set<TableName> tables) {}

  private RowTypeQuery() {}

  /** See {@link io.icewake.source.Source#rowTypes}. Built-in types need no query. */
  public static Map<Integer, Set<TableName>> run(SharedConnection catalog, SourceTable table) {
    List<PgAttribute> columns = PostgresDetails.of(table).columns().attributes();
    long[] oids =
        columns.stream()
            .mapToLong(PgAttribute::typeOid)
            .filter(oid -> oid >= FIRST_USER_OID)
            .distinct()
            .toArray();
    if (oids.length == 0) {
      return Map.of();
    }
    List<Use> uses =
        catalog.call(
            "read the types of " + table.name(),
            with -> Queries.list(with, QUERY, RowTypeQuery::use, (Object) oids));
    Map<Integer, Set<TableName>> found = new HashMap<>();
    for (Use use : uses) {
      for (PgAttribute column : columns) {
        if (column.typeOid() == use.type) {
          found.computeIfAbsent(column.number(), number -> new HashSet<>()).addAll(use.tables);
        }
      }
    }
    return found;
  }

  private static Use use(ResultSet row) throws SQLException {
    long type = row.getLong(1);
    if (row.getBoolean(2)) {
      return new Use(type, Set.of(UNKNOWN));
    }
    String table = row.getString(4);
    return new Use(type, table == null ? Set.of() : Set.of(new TableName(row.getString(3), table)));
  }
}
