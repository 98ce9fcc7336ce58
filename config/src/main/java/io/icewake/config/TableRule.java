package io.icewake.config;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One entry of {@code tables} as written. What it leaves empty comes from other rules.
 *
 * @param givesColumns whether {@code columns} is written, if only as an empty mapping
 */
public record TableRule(
    Glob tables,
    Optional<String> name,
    Optional<ReplicationMode> mode,
    Optional<List<String>> key,
    Optional<List<String>> partitionBy,
    boolean givesColumns,
    Map<String, ColumnRule> columns,
    Map<String, String> properties,
    Optional<OnPartitionDrop> onPartitionDrop) {
  static final TableRule NONE =
      new TableRule(
          new Glob("*"),
          Optional.empty(),
          Optional.empty(),
          Optional.empty(),
          Optional.empty(),
          false,
          Map.of(),
          Map.of(),
          Optional.empty());

  public TableRule {
    key = key.map(List::copyOf);
    partitionBy = partitionBy.map(List::copyOf);
    columns = Map.copyOf(columns);
    properties = Map.copyOf(properties);
  }

  /** This rule with a later one laid over it. Columns and properties add up; the rest replace. */
  TableRule then(TableRule later) {
    return new TableRule(
        later.tables,
        later.name.or(() -> name),
        later.mode.or(() -> mode),
        later.key.or(() -> key),
        later.partitionBy.or(() -> partitionBy),
        givesColumns || later.givesColumns,
        union(columns, later.columns),
        union(properties, later.properties),
        later.onPartitionDrop.or(() -> onPartitionDrop));
  }

  private static <V> Map<String, V> union(Map<String, V> earlier, Map<String, V> later) {
    Map<String, V> union = new HashMap<>(earlier);
    union.putAll(later);
    return union;
  }

  /** Whether the file has it, and not just {@link #carried}. */
  public boolean isWritten() {
    return !tables.pattern().isEmpty();
  }

  /**
   * The rules once a table has been renamed. Those for its earlier names apply to it too, and it
   * keeps its Iceberg name unless an entry with its exact new name gives it another.
   *
   * @param earlier each as {@code schema.table}, like {@code now}
   */
  public static List<TableRule> carried(
      List<TableRule> rules, List<String> earlier, String now, List<String> target) {
    List<TableRule> carried = new ArrayList<>();
    for (TableRule rule : rules) {
      Glob glob =
          earlier.stream().anyMatch(rule.tables::spells)
              ? rule.tables.alsoMatching(now)
              : rule.tables;
      carried.add(rule.with(glob, rule.name));
    }
    Optional<String> named =
        rules.stream()
            .filter(rule -> rule.tables.isExact() && rule.tables.spells(now))
            .flatMap(rule -> rule.name.stream())
            .findAny();
    carried.add(
        NONE.with(
            new Glob("", Set.of(now)), named.or(() -> Optional.of(String.join(".", target)))));
    return carried;
  }

  private TableRule with(Glob otherTables, Optional<String> otherName) {
    return new TableRule(
        otherTables,
        otherName,
        mode,
        key,
        partitionBy,
        givesColumns,
        columns,
        properties,
        onPartitionDrop);
  }

  /** The rules that match a table as one: the globs in their order, and then its exact name. */
  public static TableRule merge(List<TableRule> rules, String schema, String table) {
    return rules.stream()
        .filter(each -> each.tables().matches(schema, table))
        .sorted(Comparator.comparing(each -> each.tables().isExact()))
        .reduce(NONE, TableRule::then);
  }
}
