package io.icewake.config;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Reads the {@code tables} section. */
final class TablesSection {
  private static final List<String> PLACEHOLDERS = List.of("table", "schema", "database", "name");

  private static final int MAX_GLOBS = 1000;

  private final List<TableRule> rules = new ArrayList<>();
  private final List<Setting> entries = new ArrayList<>();

  TablesSection(Setting tables) {
    tables.entries().forEach(this::read);
    List<TableRule> globs = rules.stream().filter(rule -> !rule.tables().isExact()).toList();
    if (globs.size() > MAX_GLOBS) {
      tables.fault("has over " + MAX_GLOBS + " globs.", "Use fewer and wider ones.");
      return;
    }
    for (int at = 0; at < rules.size(); at++) {
      refuseExcluded(entries.get(at), inherit(rules.get(at), globs));
    }
  }

  List<TableRule> rules() {
    return rules;
  }

  boolean hashesAColumn() {
    return rules.stream().anyMatch(rule -> rule.columns().containsValue(ColumnRule.HASH));
  }

  private void read(String pattern, Setting entry) {
    Glob glob = new Glob(pattern);
    if (glob.lacksSchema()) {
      entry.fault(Glob.LACKS_SCHEMA, Glob.ADD_SCHEMA);
    }
    entry.section(SettingKeys.TABLE);
    entries.add(entry);
    rules.add(
        new TableRule(
            glob,
            entry.at("name").value(text -> NameTemplate.check(text, PLACEHOLDERS)),
            entry.at("mode").value(Choices.of(ReplicationMode.class)),
            key(entry.at("key")),
            partitionBy(entry.at("partition-by")),
            entry.at("columns").isWritten(),
            columns(entry.at("columns")),
            entry.at("properties").properties(),
            entry.at("on-partition-drop").value(Choices.of(OnPartitionDrop.class))));
  }

  private static Optional<List<String>> key(Setting setting) {
    Optional<List<String>> key = setting.list(Function.identity());
    if (key.isPresent() && key.get().stream().distinct().count() < key.get().size()) {
      setting.fault("names a column twice.", "Keep one.");
    }
    return key;
  }

  private static Optional<List<String>> partitionBy(Setting setting) {
    Optional<List<PartitionByTerm>> read = setting.list(PartitionByTerm::parse);
    List<PartitionByTerm> terms = read.orElse(List.of());
    if (terms.stream().map(PartitionByTerm::kind).distinct().count() < terms.size()) {
      setting.fault("has a term twice, or two units of time for one column.", "Keep one.");
    }
    return read.map(all -> all.stream().map(PartitionByTerm::toString).toList());
  }

  private static Map<String, ColumnRule> columns(Setting setting) {
    Map<String, ColumnRule> columns = new HashMap<>();
    for (Map.Entry<String, Setting> column : setting.entries().entrySet()) {
      Setting rule = column.getValue();
      rule.value(Choices.of(ColumnRule.class))
          .ifPresentOrElse(
              chosen -> columns.put(column.getKey(), chosen),
              () -> rule.missing("has no value.", "Use drop, hash or keep."));
    }
    return columns;
  }

  /** An exact entry with what the globs add to it. Which globs overlap depends on the database. */
  private static TableRule inherit(TableRule rule, List<TableRule> globs) {
    if (!rule.tables().isExact()) {
      return rule;
    }
    return globs.stream()
        .filter(glob -> glob.tables().covers(rule.tables()))
        .reduce(TableRule.NONE, TableRule::then)
        .then(rule);
  }

  private static void refuseExcluded(Setting entry, TableRule rule) {
    refuseExcluded(entry.at("key"), rule.key().orElse(List.of()), rule);
    List<String> partitioned =
        rule.partitionBy().orElse(List.of()).stream()
            .map(term -> PartitionByTerm.parse(term).column())
            .toList();
    refuseExcluded(entry.at("partition-by"), partitioned, rule);
  }

  /** Another entry may name a glob's column, and a mode's own begin with an underscore. */
  private static boolean isExcludedByWildcard(String column, TableRule rule) {
    return rule.tables().isExact()
        && rule.columns().get(ColumnRule.OTHERS) == ColumnRule.DROP
        && !rule.columns().containsKey(column)
        && !column.startsWith("_");
  }

  private static void refuseExcluded(Setting setting, List<String> used, TableRule rule) {
    for (String column : used) {
      if (rule.columns().get(column) == ColumnRule.DROP) {
        setting.fault(
            "needs the column \"%s\", which is dropped.".formatted(SettingsErrors.excerpt(column)),
            "Hash it instead, or use another.");
      } else if (isExcludedByWildcard(column, rule)) {
        setting.fault(
            "needs the column \"%s\", which \"*\" drops.".formatted(SettingsErrors.excerpt(column)),
            "Set it to keep or hash under columns.");
      }
    }
  }
}
