package io.icewake.plugin.database;

import io.icewake.failure.ErrorCode;
import io.icewake.failure.StandardErrorCode;
import io.icewake.jdbc.Queries;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A table or one of its descendants, as PostgreSQL's catalog has it. Reading it locks no table.
 *
 * @param link changes when it is attached anew
 * @param links how many rows the server has added to pg_inherits, for any table
 * @param unlinks how many it has deleted
 * @param counted whether the server keeps those two counts
 * @param bornEmpty whether it was created as a partition, and never truncated
 * @param identity the columns of an old row that the WAL has
 * @param filled the columns that were added with a default
 * @param labels those of the enums that its columns use, each after its OID
 */
record PostgresRelation(
    TableName root,
    TableName name,
    String oid,
    String kind,
    boolean partition,
    List<String> ancestors,
    boolean logged,
    boolean readable,
    boolean owned,
    boolean deferrableKey,
    String file,
    String toast,
    String link,
    String links,
    String unlinks,
    boolean counted,
    boolean bornEmpty,
    long estimatedRows,
    List<String> identity,
    Map<String, String> columns,
    List<String> stored,
    List<String> virtual,
    String filled,
    int droppedColumns,
    String definition,
    List<String> labels) {
  // ATTACH PARTITION updates every column's row, but not that of ctid.
  private static final String QUERY =
      """
      WITH RECURSIVE tree(schema, name, oid, link) AS (
        SELECT n.nspname, c.relname, c.oid, ''::text FROM unnest(?::text[], ?::text[]) w(s, t)
          JOIN pg_namespace n ON n.nspname = w.s::name
          JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.t::name AND c.relkind IN ('r', 'p')
        UNION ALL
        SELECT t.schema, t.name, i.inhrelid, i.xmin::text || (to_jsonb(i) ->> 'inhdetachpending' = 'true' IS TRUE)
        FROM tree t JOIN pg_inherits i ON i.inhparent = t.oid)
      SELECT t.schema, t.name, n.nspname, c.relname, c.oid, c.relkind, c.relispartition, t.link,
        c.relfilenode, c.reltoastrelid, c.relpersistence = 'p' AS logged, a.*,
        pg_stat_get_tuples_inserted('pg_inherits'::regclass) AS links,
        pg_stat_get_tuples_deleted('pg_inherits'::regclass) AS unlinks,
        current_setting('track_counts')::boolean AND NOT pg_is_in_recovery() AS counted,
        greatest(c.reltuples, 0)::int8 AS estimate, pg_has_role(c.relowner, 'USAGE') AS owned,
        has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
          AND NOT (c.relrowsecurity AND row_security_active(c.oid)) AS readable,
        ARRAY(SELECT relid::oid::text FROM pg_partition_ancestors(c.oid)
          WHERE relid <> c.oid) AS ancestors,
        EXISTS (SELECT FROM pg_index
          WHERE indrelid = c.oid AND indisprimary AND NOT indimmediate) AS deferrable_key,
        c.relfilenode IN (0, c.oid) AND EXISTS (
          SELECT FROM pg_attribute s JOIN pg_attribute u USING (attrelid) WHERE attrelid = c.oid
            AND s.attnum = -1 AND u.attnum > 0 AND u.xmin = s.xmin AND u.cmin = s.cmin) AS born,
        CASE c.relreplident WHEN 'f' THEN a.names ELSE ARRAY(
          SELECT attname::text FROM pg_index i JOIN pg_attribute ON attrelid = i.indrelid
            AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
          WHERE i.indrelid = c.oid AND i.indimmediate AND CASE c.relreplident
            WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END) END AS identity,
        ARRAY(SELECT DISTINCT e.oid || ' ' || md5(e.enumlabel) FROM pg_attribute u
          JOIN pg_type y ON y.oid = u.atttypid
          JOIN pg_enum e ON e.enumtypid IN (y.oid, y.typelem, y.typbasetype)
          WHERE u.attrelid = c.oid AND t.link = '') AS labels
      FROM tree t JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace,
        LATERAL (SELECT
          array_agg(attname::text ORDER BY attnum) FILTER (WHERE NOT attisdropped) AS names,
          array_agg(attnum::text ORDER BY attnum) FILTER (WHERE NOT attisdropped) AS numbers,
          array_agg(attname::text ORDER BY attnum) FILTER (WHERE attgenerated = 's') AS stored,
          array_agg(attname::text ORDER BY attnum) FILTER (WHERE attgenerated = 'v') AS virtual,
          coalesce(string_agg(attnum::text, ' ' ORDER BY attnum) FILTER (WHERE atthasmissing), '') AS filled,
          count(*) FILTER (WHERE attisdropped) AS dropped,
          md5(coalesce(string_agg(xmin::text, ' ' ORDER BY attnum), '')) AS definition
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0) a
      ORDER BY t.link <> '', c.oid
      """;

  /** Each of these tables that exists, followed by its descendants. */
  static Map<TableName, List<PostgresRelation>> trees(Connection connection, Set<TableName> tables)
      throws SQLException {
    List<TableName> names = List.copyOf(tables);
    String[] schemas = names.stream().map(TableName::schema).toArray(String[]::new);
    String[] relations = names.stream().map(TableName::table).toArray(String[]::new);
    return Queries.list(connection, QUERY, PostgresRelation::read, schemas, relations).stream()
        .collect(Collectors.groupingBy(PostgresRelation::root));
  }

  /** Why the WAL could not keep a tree's mirror true, whatever is published. */
  static Optional<Finding> refusal(
      List<PostgresRelation> tree, List<String> key, List<String> unlogged, int version) {
    PostgresRelation table = tree.get(0);
    if (!table.readable) {
      return table.leftOut(
          StandardErrorCode.SOURCE_PRIVILEGE_MISSING,
          "the user may not read all of its rows",
          "Grant SELECT on it, and BYPASSRLS if it has row security.");
    }
    if (table.kind.equals("p") && !table.counted) {
      return table.leftOut(
          StandardErrorCode.TABLE_UNSUPPORTED,
          "a partition that comes and goes would leave no trace on a standby or with track_counts off",
          "Read from the primary with track_counts on, or exclude it.");
    }
    for (PostgresRelation one : tree) {
      String subject = one.oid.equals(table.oid) ? "it" : one.name.toString();
      if (!one.oid.equals(table.oid) && !one.partition) {
        return table.leftOut(
            StandardErrorCode.TABLE_UNSUPPORTED,
            "the connector would copy the rows of %s, which inherits from it".formatted(subject),
            "Exclude it, or use a postgresql:// URL.");
      }
      if (!one.logged || one.kind.equals("f")) {
        return table.leftOut(
            StandardErrorCode.TABLE_UNSUPPORTED,
            subject + " is unlogged or foreign, so the WAL has no changes of it",
            "Make it logged, or exclude it.");
      }
      // From 18 on, updates fail if the identity has a column that is not published.
      List<String> needed = version >= 18 ? one.identity : key;
      if (one.deferrableKey
          || !one.identity.containsAll(key)
          || !Collections.disjoint(needed, unlogged)) {
        return table.leftOut(
            StandardErrorCode.TABLE_KEY_UNUSABLE,
            "the replica identity of %s does not log the key %s".formatted(one.name, key),
            "Use a primary key that is neither deferrable nor generated, with REPLICA IDENTITY DEFAULT.");
      }
    }
    return Optional.empty();
  }

  /**
   * Describes a tree.
   *
   * @param membership changes when it leaves the publication and comes back
   * @param listed whether the publication names it, which keeps it from being unlogged for a time
   */
  static CatalogEntry entry(
      List<PostgresRelation> tree, String membership, boolean listed, List<String> unlogged) {
    PostgresRelation table = tree.get(0);
    Map<String, String> parts = new HashMap<>();
    parts.put("its OID", table.oid);
    parts.put("its place in the publication", membership);
    parts.put("the defaults of added columns", table.filled);
    table.labels.forEach(label -> parts.put("enum label " + label.split(" ", 2)[0], label));
    if (!listed) {
      // TRUNCATE and VACUUM FULL keep the TOAST table, as SET LOGGED does not.
      parts.put("its storage", table.toast.equals("0") ? table.file : table.toast);
    }
    StringBuilder attached = new StringBuilder();
    for (PostgresRelation one : tree.subList(1, tree.size())) {
      parts.put("partition " + one.oid, one.link + " " + one.file);
      attached.append(one.bornEmpty ? "" : one.oid + " ");
      parts.put("the defaults in partition " + one.oid, one.filled);
    }
    parts.put("its attached partitions", attached.toString());
    // A partition that comes and goes between two polls leaves no trace but in the statistics.
    boolean partitioned = table.kind.equals("p");
    return new CatalogEntry(
        parts,
        table.columns,
        table.droppedColumns,
        partitioned ? table.unlinks : table.file,
        partitioned ? table.links : table.definition,
        unlogged);
  }

  Optional<Finding> leftOut(ErrorCode code, String reason, String fix) {
    return Optional.of(Finding.leftOut(code, name, reason, fix));
  }

  private static PostgresRelation read(ResultSet row) throws SQLException {
    List<String> names = texts(row, "names");
    List<String> numbers = texts(row, "numbers");
    return new PostgresRelation(
        new TableName(row.getString(1), row.getString(2)),
        new TableName(row.getString(3), row.getString(4)),
        row.getString("oid"),
        row.getString("relkind"),
        row.getBoolean("relispartition"),
        texts(row, "ancestors"),
        row.getBoolean("logged"),
        row.getBoolean("readable"),
        row.getBoolean("owned"),
        row.getBoolean("deferrable_key"),
        row.getString("relfilenode"),
        row.getString("reltoastrelid"),
        row.getString("link"),
        row.getString("links"),
        row.getString("unlinks"),
        row.getBoolean("counted"),
        row.getBoolean("born"),
        row.getLong("estimate"),
        texts(row, "identity"),
        IntStream.range(0, names.size())
            .boxed()
            .collect(Collectors.toMap(names::get, numbers::get)),
        texts(row, "stored"),
        texts(row, "virtual"),
        row.getString("filled"),
        row.getInt("dropped"),
        row.getString("definition"),
        texts(row, "labels"));
  }

  private static List<String> texts(ResultSet row, String column) throws SQLException {
    return row.getObject(column) == null
        ? List.of()
        : List.of((String[]) row.getArray(column).getArray());
  }
}
