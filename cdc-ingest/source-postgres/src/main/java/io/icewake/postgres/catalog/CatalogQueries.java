package io.icewake.postgres.catalog;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.RelationDefinition.Membership;
import io.icewake.postgres.connection.CatalogNames;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Reads any number of tables in a fixed number of queries. It uses no function that walks the
 * catalog, since those ignore the transaction's snapshot, and it locks no table.
 */
final class CatalogQueries {
  private static final String NAMED =
      """
      SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname = ? AND c.relname = ?
      """;

  private static final String TREE =
      """
      WITH RECURSIVE tree(root, oid, link) AS (
        SELECT oid, oid, 0::int8 FROM pg_class WHERE oid = ANY (?::int8[]::oid[])
        UNION ALL
        SELECT t.root, i.inhrelid, i.xmin::text::int8
        FROM tree t JOIN pg_inherits i ON i.inhparent = t.oid JOIN pg_class c ON c.oid = i.inhrelid
        WHERE c.relispartition AND NOT i.inhdetachpending)
      """;

  // ATTACH PARTITION updates every column's row. So a column whose row comes from the same command
  // as that of ctid shows that the table was created as a partition, with no rows in it.
  // Recovery sets every command id to 0, which then shows nothing. Aurora refuses to say.
  private static final String RELATIONS =
      """
      SELECT t.root, c.oid, %s, c.relkind, c.relpersistence = 'u' AS unlogged,
        c.relreplident, c.relfilenode, c.reltoastrelid, t.link,
        c.relispartition AND EXISTS (SELECT FROM pg_attribute s JOIN pg_attribute a USING (attrelid)
          WHERE attrelid = c.oid AND s.attnum = -1 AND a.attnum > 0 AND NOT a.attisdropped
            AND a.xmin = s.xmin AND a.cmin = s.cmin AND (NOT s.cmin = '0' OR CASE
              WHEN to_regproc('aurora_version') IS NULL THEN pg_last_wal_replay_lsn() IS NULL END)) AS born,
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS readable,
        c.relrowsecurity AND row_security_active(c.oid) AS filtered,
        greatest(c.reltuples, 0)::int8 AS estimate,
        ARRAY(SELECT %s FROM pg_attribute
          WHERE attrelid = c.oid AND attnum > 0 AND atthasmissing) AS filled
      FROM tree t JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
      ORDER BY c.oid
      """
          .formatted(CatalogNames.TABLE, CatalogNames.bytesOf("attname"));

  private static final String INDEXES =
      """
      SELECT i.indrelid, i.indexrelid, %s AS relname, i.indisprimary, i.indisreplident,
        (SELECT min(oid) FROM pg_constraint
          WHERE conrelid = i.indrelid AND conindid = i.indexrelid AND contype IN ('p', 'u')) AS owner,
        ARRAY(SELECT %s FROM unnest(i.indkey) WITH ORDINALITY k(attnum, place)
          JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
          WHERE k.place <= i.indnkeyatts ORDER BY k.place) AS columns
      FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
      WHERE i.indisunique AND i.indimmediate AND i.indisvalid AND i.indislive
        AND i.indpred IS NULL AND i.indexprs IS NULL
        AND i.indrelid = ANY (ARRAY(SELECT oid FROM tree))
      ORDER BY i.indexrelid
      """
          .formatted(CatalogNames.bytesOf("c.relname"), CatalogNames.bytesOf("a.attname"));

  private static final String FIELDS =
      """
      SELECT a.attrelid, a.attnum, %s AS attname, a.atttypid, a.atttypmod, a.attndims,
        a.xmin::text::int8 AS version, a.attisdropped, a.attgenerated::text,
        (SELECT oid FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum) AS attrdef,
        a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = a.attrelid
          AND conkey[1] = a.attnum AND contype = 'n' AND NOT convalidated) AS required
      FROM pg_attribute a WHERE a.attrelid = ANY (?::int8[]::oid[]) AND a.attnum > 0
      ORDER BY a.attrelid, a.attnum
      """
          .formatted(CatalogNames.bytesOf("a.attname"));

  private static final String MEMBERS =
      """
      SELECT c.oid, r.oid IS NOT NULL AS listed, coalesce(r.oid, %1$s p.oid) AS entry,
        CASE WHEN coalesce(r.oid, %1$s p.oid) <> coalesce(r.oid, p.oid) THEN
          (SELECT max(xmin::text::int8) FROM pg_depend WHERE classid = 'pg_class'::regclass
            AND objid = c.oid AND refclassid = 'pg_namespace'::regclass) END AS moved,
        to_jsonb(p) ->> 'pubgencols' AS generated
      FROM pg_publication p CROSS JOIN pg_class c
        LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
      WHERE p.pubname = ? AND c.oid = ANY (?::int8[]::oid[])
      """;

  private static final String BY_SCHEMA =
      "(SELECT oid FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = c.relnamespace),";

  private static final String PARTIAL =
      """
      SELECT DISTINCT t.root, p.pubname
      FROM tree t JOIN pg_class c USING (oid) CROSS JOIN pg_publication p
        LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
        LEFT JOIN pg_publication_namespace s ON s.pnpubid = p.oid AND s.pnnspid = c.relnamespace
      WHERE p.pubname <> ? AND (p.pubupdate OR p.pubdelete)
        AND (r.prattrs IS NOT NULL OR (to_jsonb(p) ->> 'pubgencols' = 'n'
          AND (p.puballtables OR r.oid IS NOT NULL OR s.oid IS NOT NULL)
          AND EXISTS (SELECT FROM pg_attribute
            WHERE attrelid = c.oid AND attgenerated = 's' AND NOT attisdropped)))
      ORDER BY 1, 2
      """;

  // An old snapshot sees in a row's xmax that it has been updated or deleted since, or was about
  // to.
  private static final String UNTOUCHED =
      """
      WITH given(oid, types) AS MATERIALIZED (SELECT ?::int8::oid, ?::int8[]::oid[])
      SELECT to_regclass(?) = c.oid AND NOT row_security_active(c.oid)
        AND NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY (relations) AND NOT xmax = 0)
        AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = ANY (relations) AND NOT xmax = 0)
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND NOT xmax = 0)
        AND NOT EXISTS (SELECT FROM pg_enum WHERE enumtypid = ANY (types) AND NOT xmax = 0)
        AND EXISTS (SELECT FROM pg_publication p WHERE pubname = ? AND xmax = 0 AND (puballtables
          OR (SELECT xmax = 0 FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = c.oid) %s))
      FROM given JOIN pg_class c USING (oid),
        LATERAL (SELECT c.oid || ARRAY(SELECT typrelid FROM pg_type WHERE oid = ANY (types))) r(relations)
      """;
  private static final String UNTOUCHED_BEFORE_15 = UNTOUCHED.formatted("");
  private static final String UNTOUCHED_SINCE_15 =
      UNTOUCHED.formatted(
          "OR (SELECT xmax = 0 FROM pg_publication_namespace"
              + " WHERE pnpubid = p.oid AND pnnspid = c.relnamespace)");

  private record Published(Membership membership, boolean sendsStored) {}

  private final Connection connection;
  private final Set<Long> unnamed = new HashSet<>();

  CatalogQueries(Connection connection) {
    this.connection = connection;
  }

  Optional<Long> find(TableName name) throws SQLException {
    return Queries.first(connection, NAMED, row -> row.getLong("oid"), name.schema(), name.table());
  }

  /** Whether a published table still has its name, and every row that describes it or its types. */
  boolean isUntouched(DescribedTable table, String publication) throws SQLException {
    return Queries.isTrue(
        connection,
        PgSql.version(connection) >= 15 ? UNTOUCHED_SINCE_15 : UNTOUCHED_BEFORE_15,
        Long.parseLong(table.table().id()),
        table.definition().typeParts().keySet().stream().mapToLong(oid -> oid).toArray(),
        PgSql.identifier(table.table().name()),
        publication);
  }

  /** Those of these tables that exist. */
  List<PartitionTree> partitionTrees(long[] oids, String publication) throws SQLException {
    Map<Long, List<PgClass.Index>> indexes = grouped(TREE + INDEXES, CatalogQueries::index, oids);
    Map<Long, List<PgClass>> trees =
        grouped(TREE + RELATIONS, row -> relation(named(row, "nspname", "relname"), indexes), oids);
    Map<Long, List<PgClass.Column>> fields =
        grouped(FIELDS, row -> field(named(row, "attname")), oids);
    int version = PgSql.version(connection);
    Map<Long, List<Published>> published =
        grouped(
            MEMBERS.formatted(version >= 15 ? BY_SCHEMA : ""),
            CatalogQueries::published,
            publication,
            oids);
    Map<Long, List<String>> partial =
        version >= 15
            ? grouped(TREE + PARTIAL, row -> row.getString("pubname"), oids, publication)
            : Map.of();
    // With no publication yet, expect the one that icewake would create.
    List<Published> unpublished =
        List.of(new Published(new Membership(0, false, 0), version >= 18));

    List<PartitionTree> found = new ArrayList<>();
    trees.forEach(
        (oid, tree) -> {
          Published entry = published.getOrDefault(oid, unpublished).get(0);
          found.add(
              new PartitionTree(
                  tree.stream().filter(one -> one.oid() == oid).findFirst().orElseThrow(),
                  tree.stream().filter(one -> one.oid() != oid).toList(),
                  fields.getOrDefault(oid, List.of()),
                  entry.membership(),
                  entry.sendsStored(),
                  partial.getOrDefault(oid, List.of())));
        });
    return found;
  }

  /** Whether one of the {@link #partitionTrees} has a name that no statement can use. */
  boolean hasUnusableName(long oid) {
    return unnamed.contains(oid);
  }

  /** Takes note of such a name in a row that begins with its table's OID. */
  private ResultSet named(ResultSet row, String... columns) throws SQLException {
    if (!CatalogNames.areUsable(row, columns)) {
      unnamed.add(row.getLong(1));
    }
    return row;
  }

  /** Groups a result by the OID in its first column. */
  private <T> Map<Long, List<T>> grouped(
      String query, Queries.RowReader<T> reader, Object... parameters) throws SQLException {
    Map<Long, List<T>> groups = new LinkedHashMap<>();
    Queries.RowReader<Boolean> collector =
        row ->
            groups.computeIfAbsent(row.getLong(1), oid -> new ArrayList<>()).add(reader.read(row));
    Queries.list(connection, query, collector, parameters);
    return groups;
  }

  private static PgClass relation(ResultSet row, Map<Long, List<PgClass.Index>> indexes)
      throws SQLException {
    return new PgClass(
        row.getLong("oid"),
        CatalogNames.table(row),
        row.getString("relkind").charAt(0),
        row.getBoolean("unlogged"),
        row.getString("relreplident").charAt(0),
        row.getLong("relfilenode"),
        row.getLong("reltoastrelid"),
        row.getLong("link"),
        row.getBoolean("born"),
        row.getBoolean("readable"),
        row.getBoolean("filtered"),
        row.getLong("estimate"),
        CatalogNames.list(row, "filled"),
        indexes.getOrDefault(row.getLong("oid"), List.of()));
  }

  private static PgClass.Index index(ResultSet row) throws SQLException {
    return new PgClass.Index(
        row.getLong("indexrelid"),
        row.getLong("owner"),
        CatalogNames.one(row, "relname"),
        row.getBoolean("indisprimary"),
        row.getBoolean("indisreplident"),
        CatalogNames.list(row, "columns"));
  }

  private static PgClass.Column field(ResultSet row) throws SQLException {
    return new PgClass.Column(
        row.getInt("attnum"),
        CatalogNames.one(row, "attname"),
        row.getLong("atttypid"),
        row.getInt("atttypmod"),
        row.getInt("attndims"),
        row.getLong("version"),
        row.getBoolean("attisdropped"),
        row.getBoolean("required"),
        row.getString("attgenerated"),
        row.getLong("attrdef"));
  }

  private static Published published(ResultSet row) throws SQLException {
    return new Published(
        new Membership(row.getLong("entry"), row.getBoolean("listed"), row.getLong("moved")),
        "s".equals(row.getString("generated")));
  }
}
