package io.icewake.config;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One pipeline's settings, checked and with every default filled in.
 *
 * @param tables in the order of the file
 * @param hashSecret always present if a column is hashed
 */
public record Settings(
    String name,
    SourceSettings source,
    TargetSettings target,
    CommitSettings commit,
    IndexSettings index,
    MaintenanceSettings maintenance,
    HttpSettings http,
    RetrySettings retry,
    AuditSettings audit,
    List<TableRule> tables,
    Optional<Secret> hashSecret) {
  public Settings {
    tables = List.copyOf(tables);
  }

  public Settings withTables(List<TableRule> rules) {
    return new Settings(
        name, source, target, commit, index, maintenance, http, retry, audit, rules, hashSecret);
  }

  /**
   * The settings of one source table. Matching globs apply in the order of the file, and the entry
   * with the table's exact name last. Columns and properties add up; other settings replace.
   */
  public TableSettings table(String schema, String table) {
    TableRule rule = TableRule.merge(tables, schema, table);
    String template = rule.name().orElse("{table}");
    List<String> levels =
        NameTemplate.expand(
            template.contains(".") ? template : target.namespace() + "." + template,
            Map.of(
                "schema",
                schema,
                "table",
                table,
                "database",
                source
                    .location()
                    .databaseUrl()
                    .map(DatabaseUrl::database)
                    .filter(database -> !database.isEmpty())
                    .orElse(schema),
                "name",
                name));
    int last = levels.size() - 1;
    return new TableSettings(
        levels.subList(0, last),
        levels.get(last),
        rule.mode().orElse(ReplicationMode.MIRROR),
        rule.key().orElse(List.of()),
        rule.partitionBy().orElse(List.of()),
        rule.columns(),
        rule.properties(),
        rule.onPartitionDrop().orElse(OnPartitionDrop.DELETE));
  }

  /** Whether any rule names the column, {@code keep} included. */
  public boolean hasRuleFor(String schema, String table, String column) {
    return TableRule.merge(tables, schema, table).columns().containsKey(column);
  }
}
