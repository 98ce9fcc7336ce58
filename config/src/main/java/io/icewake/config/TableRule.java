package io.icewake.config;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;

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
              ? rule.tables.alsoMatching(now, earlier)
              : rule.tables;
      carried.add(rule.with(glob, rule.name));
    }
    Optional<String> name = ownName(rules, now).or(() -> Optional.of(String.join(".", target)));
    carried.add(NONE.with(new Glob("", Map.of(now, earlier)), name));
    return carried;
  }

  /** The {@code name} of the entry that spells just this {@code schema.table}. */
  public static Optional<String> ownName(List<TableRule> rules, String table) {
    return spelling(rules, table, true).name;
  }

  private TableRule with(Glob otherTables, Optional<String> otherName) {
    return with(otherTables, otherName, columns);
  }

  private TableRule with(
      Glob otherTables, Optional<String> otherName, Map<String, ColumnRule> otherColumns) {
    return new TableRule(
        otherTables,
        otherName,
        mode,
        key,
        partitionBy,
        givesColumns,
        otherColumns,
        properties,
        onPartitionDrop);
  }

  /**
   * The rules that match a table as one: the globs in their order, and then its exact name. A table
   * that was renamed goes through each of its names in turn.
   */
  public static TableRule merge(List<TableRule> rules, String schema, String table) {
    String now = schema + "." + table;
    List<TableRule> matching =
        rules.stream().filter(each -> each.tables.matches(schema, table)).toList();
    TableRule rename = matching.stream().filter(each -> !each.isWritten()).findAny().orElse(NONE);
    TableRule merged = NONE;
    for (String earlier : rename.tables.renamed().getOrDefault(now, List.of())) {
      merged = merged.takingName(matching, earlier);
    }
    return merged.then(rename).takingName(matching, now);
  }

  /**
   * What a table with these rules has under a new name. They prevail over that name's globs, unless
   * those are stricter about a column, and yield to its exact entry.
   */
  private TableRule takingName(List<TableRule> rules, String next) {
    TableRule globs = spelling(rules, next, false);
    Map<String, ColumnRule> strictest = new HashMap<>(columns);
    globs.columns.forEach(
        (column, rule) ->
            strictest.merge(column, rule, BinaryOperator.minBy(Comparator.naturalOrder())));
    return globs.then(with(tables, name, strictest)).then(spelling(rules, next, true));
  }

  private static TableRule spelling(List<TableRule> rules, String table, boolean exact) {
    return rules.stream()
        .filter(each -> each.tables.isExact() == exact && each.tables.spells(table))
        .reduce(NONE, TableRule::then);
  }
}
