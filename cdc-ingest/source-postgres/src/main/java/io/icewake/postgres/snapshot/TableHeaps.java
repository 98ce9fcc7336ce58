package io.icewake.postgres.snapshot;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.DescribedTable;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The relations that hold a locked table's rows, their sizes, and how the user can read them. */
final class TableHeaps {
  /** How much larger than in its TOAST table a compressed value may be. */
  private static final long EXPANSION = 64;

  private static final int MOST_CONSTRAINTS = 64;
  private static final String UNDEFINED_TABLE = "42P01";
  private static final String SIZES =
      """
      SELECT pg_relation_size(oid) / current_setting('block_size')::int, pg_table_size(oid),
        (SELECT pg_relation_size(reltoastrelid) FROM pg_class c WHERE c.oid = leaf.oid)
      FROM unnest(?::int8[]::oid[]) WITH ORDINALITY leaf(oid, place) ORDER BY place
      """;
  private static final String CONSTRAINTS =
      """
      SELECT string_agg('(' || coalesce(pg_get_partition_constraintdef(oid), 'true') || ')', ' OR ')
      FROM unnest(?::int8[]::oid[]) oid
      """;

  /**
   * Rows that one query gives.
   *
   * @param files the {@code relfilenode} of each of its relations, by OID
   * @param pages the greatest length of its relations, which no row of the snapshot lies beyond
   * @param bytes their size, large values included
   */
  record Heap(Map<Long, Long> files, String from, String filter, long pages, long bytes) {
    String rows() {
      return from + " WHERE " + filter;
    }

    Heap where(String condition) {
      return new Heap(files, from, filter + " AND " + condition, pages, bytes);
    }
  }

  private record Relation(
      DescribedTable.Leaf leaf, long file, long pages, long bytes, long toastBytes) {}

  private final DescribedTable table;
  private final Map<Long, Relation> relations = new LinkedHashMap<>();

  TableHeaps(Connection connection, DescribedTable table) throws SQLException {
    this.table = table;
    Map<Long, Long> files = new HashMap<>();
    table.definition().partitions().forEach(one -> files.put(one.oid(), one.file()));
    List<DescribedTable.Leaf> leaves = table.leaves();
    Queries.RowReader<Relation> reader =
        row -> {
          DescribedTable.Leaf leaf = leaves.get(row.getRow() - 1);
          long file = files.getOrDefault(leaf.oid(), table.definition().file());
          return new Relation(leaf, file, row.getLong(1), row.getLong(2), row.getLong(3));
        };
    long[] oids = leaves.stream().mapToLong(DescribedTable.Leaf::oid).toArray();
    Queries.list(connection, SIZES, reader, (Object) oids)
        .forEach(relation -> relations.put(relation.leaf.oid(), relation));
  }

  Set<Long> oids() {
    return relations.keySet();
  }

  /** The table's size if its large values are very well compressed. */
  long expandedBytes() {
    return relations.values().stream()
        .mapToLong(one -> one.bytes + EXPANSION * one.toastBytes)
        .sum();
  }

  /** All the rows, under the table's own name. */
  Heap whole() {
    return throughRoot(oids());
  }

  /** Each leaf by itself if the user may read it; a grant on the root does not reach its leaves. */
  List<Heap> each(Connection connection, Collection<Long> oids) throws SQLException {
    if (!oids.stream().allMatch(oid -> relation(oid).leaf.readable())) {
      return List.of(together(connection, oids));
    }
    List<Heap> heaps = new ArrayList<>();
    for (long oid : oids) {
      heaps.add(together(connection, List.of(oid)));
    }
    return heaps;
  }

  /** One or more leaves as one heap. */
  Heap together(Connection connection, Collection<Long> oids) throws SQLException {
    Relation first = relation(oids.iterator().next());
    if (oids.size() == 1 && first.leaf.readable()) {
      return heap(oids, "ONLY " + PgSql.identifier(first.leaf.name()), "true");
    }
    if (oids.size() == relations.size() || oids.size() > MOST_CONSTRAINTS) {
      return throughRoot(oids);
    }
    // The planner prunes no partition by its OID.
    long[] some = oids.stream().mapToLong(Long::longValue).toArray();
    return throughRoot(oids)
        .where("(" + Queries.text(connection, CONSTRAINTS, (Object) some) + ")");
  }

  /** The leaves that the planner cannot rule out for a condition. */
  List<Long> matching(Connection connection, String condition) throws SQLException {
    String explain = "EXPLAIN (VERBOSE, FORMAT JSON) SELECT FROM " + root() + " WHERE " + condition;
    JsonNode plan = Json.read(Queries.text(connection, explain), JsonNode.class, "a query's plan");
    Set<TableName> scanned = new HashSet<>();
    for (JsonNode scan : plan.findParents("Relation Name")) {
      scanned.add(new TableName(scan.path("Schema").asText(), scan.path("Relation Name").asText()));
    }
    List<Long> found =
        oids().stream().filter(oid -> scanned.contains(relation(oid).leaf.name())).toList();
    if (found.size() < scanned.size()) {
      // The lock does not keep a schema from being renamed, or a partition from being attached.
      throw new SQLException("The plan names an unknown partition", UNDEFINED_TABLE);
    }
    return found;
  }

  /** The start of a query for some columns, to be followed by {@link Heap#rows}. */
  static String select(List<PgAttribute> columns) {
    return columns.stream()
        .map(attribute -> PgSql.identifier(attribute.name()))
        .collect(Collectors.joining(", ", "SELECT ", " FROM "));
  }

  /** The root also gives the rows of a partition that is attached while it is read. */
  private Heap throughRoot(Collection<Long> oids) {
    String known = oids.stream().map(String::valueOf).collect(Collectors.joining(","));
    return heap(
        oids, root(), table.partitioned() ? "tableoid = ANY ('{" + known + "}'::oid[])" : "true");
  }

  private Heap heap(Collection<Long> oids, String from, String filter) {
    List<Relation> some = oids.stream().map(this::relation).toList();
    return new Heap(
        some.stream().collect(Collectors.toMap(one -> one.leaf.oid(), Relation::file)),
        from,
        filter,
        some.stream().mapToLong(Relation::pages).max().orElse(0),
        some.stream().mapToLong(Relation::bytes).sum());
  }

  private String root() {
    return (table.partitioned() ? "" : "ONLY ") + PgSql.identifier(table.table().name());
  }

  private Relation relation(long oid) {
    return requireNonNull(relations.get(oid));
  }
}
