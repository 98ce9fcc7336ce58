package io.icewake.mysql.ddl;

import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * How a table is partitioned.
 *
 * @param function such as {@code TO_DAYS}; empty if the columns' own values count
 * @param columns their ids; empty if the expression is not understood, or its values are secret
 * @param partitions in the server's order, for {@code RANGE} and {@code LIST}
 */
public record MysqlPartitioning(
    Method method, String function, List<Integer> columns, List<PartitionBounds> partitions) {
  public static final MysqlPartitioning UNKNOWN = of(Method.UNKNOWN);

  static final String NULL = "NULL";
  static final String MAXVALUE = "MAXVALUE";
  static final String DEFAULT = "DEFAULT";

  /** How rows are given to partitions. */
  public enum Method {
    RANGE,
    LIST,
    /** By a hash, or by system time. */
    OTHER,
    UNKNOWN
  }

  /**
   * One partition.
   *
   * @param name in lower case
   * @param tuples a range's upper bound, or a list's members; none if they are not known. A value
   *     is an integer, a quote followed by a string, or a keyword.
   */
  public record PartitionBounds(String name, List<List<String>> tuples) {
    boolean takesTheRest() {
      return tuples.contains(List.of(DEFAULT));
    }

    /** Whether another may be this partition still. */
    boolean mayBe(PartitionBounds other) {
      return name.equals(other.name)
          && (tuples.isEmpty()
              || other.tuples.isEmpty()
              || Set.copyOf(tuples).equals(Set.copyOf(other.tuples)));
    }
  }

  static MysqlPartitioning of(Method method) {
    return new MysqlPartitioning(method, "", List.of(), List.of());
  }

  /** Reads the output of SHOW CREATE TABLE. */
  public static MysqlPartitioning declared(
      String createTable, TableDefinition table, boolean mariadb) {
    TokenCursor cursor = new TokenCursor(SqlLexer.tokens(createTable, 0, mariadb));
    return cursor.skipPast("PARTITION", "BY")
        ? new PartitionParser(SessionSettings.CATALOG, mariadb).scheme(cursor, table)
        : UNKNOWN;
  }

  MysqlPartitioning with(List<PartitionBounds> others) {
    return new MysqlPartitioning(method, function, columns, others);
  }

  MysqlPartitioning numbered(Map<Integer, Integer> ids) {
    return ids.keySet().containsAll(columns)
        ? new MysqlPartitioning(
            method, function, columns.stream().map(ids::get).toList(), partitions)
        : withoutValues();
  }

  MysqlPartitioning withoutValues() {
    List<PartitionBounds> names =
        partitions.stream().map(one -> new PartitionBounds(one.name, List.of())).toList();
    return new MysqlPartitioning(method, "", List.of(), names);
  }

  /** The index of a partition; -1 if it has none of that name, which may be a subpartition's. */
  int indexOf(String name) {
    return partitions.stream().map(PartitionBounds::name).toList().indexOf(name);
  }
}
