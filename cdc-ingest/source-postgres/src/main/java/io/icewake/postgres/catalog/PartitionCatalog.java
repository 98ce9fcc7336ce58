package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNull;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.RelationDefinition.Partition;
import io.icewake.postgres.connection.CatalogNames;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/** The partition keys and bounds of some tables, from two queries that lock no table. */
final class PartitionCatalog {
  // Only the built-in default operator classes of these types compare as Iceberg does. Text must be
  // equal only to the same bytes for a list, and be ordered by code point for a range. In another
  // encoding than UTF-8, text may have no Unicode form.
  private static final String KEYS =
      """
      WITH db AS (
        SELECT encoding = 6 AS utf8, CASE coalesce(to_jsonb(d) ->> 'datlocprovider', 'c')
          WHEN 'c' THEN datcollate IN ('C', 'POSIX') WHEN 'b' THEN true END AS bytewise
        FROM pg_database d WHERE datname = current_database())
      SELECT p.partrelid, %s AS attname, o.opcintype,
        p.partstrat = 'h' OR o.opcdefault AND o.oid < 16384
          AND (o.opcintype = ANY ('{bool,int2,int4,int8,numeric,date,timestamp,timestamptz,uuid,bytea}'::regtype[])
            OR (db.utf8 AND o.opcintype = ANY ('{text,bpchar,anyenum}'::regtype[]))) AS printable,
        CASE WHEN p.partstrat = 'l' THEN coalesce(l.collisdeterministic, true)
          WHEN o.opcintype = ANY ('{bpchar,anyenum}'::regtype[]) THEN false
          WHEN l.oid IS NULL OR l.collprovider = 'b' THEN true
          WHEN l.collprovider = 'd' THEN db.bytewise
          ELSE l.collprovider = 'c' AND l.collcollate IN ('C', 'POSIX') END AS comparable
      FROM db, pg_partitioned_table p CROSS JOIN LATERAL generate_series(0, p.partnatts - 1) k
        JOIN pg_opclass o ON o.oid = p.partclass[k]
        LEFT JOIN pg_collation l ON l.oid = p.partcollation[k]
        LEFT JOIN pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = p.partattrs[k]
      WHERE p.partrelid = ANY (?::int8[]::oid[])
      ORDER BY p.partrelid, k
      """
          .formatted(CatalogNames.bytesOf("coalesce(a.attname, '')"));

  // Given a relation, pg_get_expr would lock it. A bound names no column, and needs none.
  private static final String BOUNDS =
      """
      SELECT c.oid, i.inhparent, p.partdefid = c.oid AS is_default,
        CASE WHEN i.inhparent = ANY (?::int8[]::oid[]) THEN pg_get_expr(c.relpartbound, 0) END AS clause
      FROM pg_partitioned_table p JOIN pg_inherits i ON i.inhparent = p.partrelid
        JOIN pg_class c ON c.oid = i.inhrelid
      WHERE p.partrelid = ANY (?::int8[]::oid[])
      """;

  private static final long ANY_ENUM = 3500;

  /**
   * One part of a partition key.
   *
   * @param name empty for an expression
   * @param operandOid the type that its operator class compares
   */
  private record KeyColumn(
      long table, String name, long operandOid, boolean printable, boolean comparable) {}

  private record Clause(long oid, long parent, boolean isDefault, @Nullable String text) {}

  private final Map<Long, List<KeyColumn>> keys = new HashMap<>();
  private final Map<Long, Clause> clauses = new HashMap<>();

  private PartitionCatalog() {}

  /** Reads in the transaction that read the trees. */
  static PartitionCatalog read(Connection connection, List<PartitionTree> trees)
      throws SQLException {
    PartitionCatalog catalog = new PartitionCatalog();
    long[] parents =
        trees.stream()
            .filter(tree -> !tree.partitions().isEmpty())
            .flatMap(tree -> Stream.concat(Stream.of(tree.table()), tree.partitions().stream()))
            .filter(PgClass::isPartitioned)
            .mapToLong(PgClass::oid)
            .toArray();
    if (parents.length == 0) {
      return catalog;
    }
    for (KeyColumn column : Queries.list(connection, KEYS, PartitionCatalog::key, parents)) {
      catalog.keys.computeIfAbsent(column.table, oid -> new ArrayList<>()).add(column);
    }
    long[] printable =
        catalog.keys.values().stream()
            .filter(key -> key.stream().allMatch(KeyColumn::printable))
            .mapToLong(key -> key.get(0).table)
            .toArray();
    Queries.list(connection, BOUNDS, PartitionCatalog::clause, printable, parents)
        .forEach(clause -> catalog.clauses.put(clause.oid, clause));
    return catalog;
  }

  /**
   * A table's partitions.
   *
   * @param confidential the columns whose values must not be stored
   */
  List<Partition> partitions(
      PartitionTree tree, RelationColumns columns, Predicate<String> confidential) {
    Map<Long, List<Integer>> numbers = new HashMap<>();
    Map<Long, PartitionBound> previous = new HashMap<>();
    List<Partition> partitions = new ArrayList<>();
    for (PgClass relation : tree.partitions()) {
      Clause clause = requireNonNull(clauses.get(relation.oid()));
      List<Integer> key =
          numbers.computeIfAbsent(clause.parent, oid -> numbers(oid, columns, confidential));
      long parent = clause.parent == tree.table().oid() ? 0 : clause.parent;
      PartitionBound bound =
          clause.isDefault || clause.text == null
              ? PartitionBound.withoutValues(
                  parent, clause.isDefault ? PartitionBound.DEFAULT : PartitionBound.OPAQUE)
              : PartitionBound.parse(parent, key, clause.text);
      // A relation's file has its OID for a number until it is first rewritten or truncated.
      boolean firstFile = relation.isPartitioned() || relation.file() == relation.oid();
      partitions.add(
          new Partition(
              relation.oid(),
              relation.file(),
              relation.attachXid(),
              relation.createdAsPartition() && firstFile,
              bound.after(previous.put(parent, bound))));
    }
    return partitions;
  }

  /** See {@link PartitionBound#columns}. */
  private List<Integer> numbers(
      long parent, RelationColumns columns, Predicate<String> confidential) {
    List<Integer> numbers = new ArrayList<>();
    for (KeyColumn part : requireNonNull(keys.get(parent))) {
      boolean usable = part.comparable && !numbers.contains(0) && !confidential.test(part.name);
      numbers.add(
          columns.attributes().stream()
              .filter(one -> usable && one.name().equals(part.name) && isOwnOperand(one, part))
              .map(PgAttribute::number)
              .findFirst()
              .orElse(0));
    }
    return numbers;
  }

  /** A column may be compared as another type that is stored alike, as text as {@code bpchar}. */
  private static boolean isOwnOperand(PgAttribute column, KeyColumn part) {
    return part.operandOid == (column.baseOid() == Oid.VARCHAR ? Oid.TEXT : column.baseOid())
        || part.operandOid == ANY_ENUM;
  }

  private static KeyColumn key(ResultSet row) throws SQLException {
    return new KeyColumn(
        row.getLong("partrelid"),
        CatalogNames.one(row, "attname"),
        row.getLong("opcintype"),
        row.getBoolean("printable"),
        row.getBoolean("comparable"));
  }

  private static Clause clause(ResultSet row) throws SQLException {
    return new Clause(
        row.getLong("oid"),
        row.getLong("inhparent"),
        row.getBoolean("is_default"),
        row.getString("clause"));
  }
}
