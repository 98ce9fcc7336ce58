package io.icewake.sink;

import io.icewake.config.ColumnRule;
import io.icewake.config.TableRule;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Refuses a rule under {@code columns} that has never matched, since it may be misspelt. A glob's
 * rule may match in a table of another task, so all of them leave the names that they have seen in
 * the properties of {@code icewake.topics}. Names stay there when the source drops their columns.
 */
final class UnmatchedRuleGuard {
  private record Seen(TableName table, Set<String> columns) {}

  private final SinkServices services;
  private final TableRules rules;
  private final String prefix;
  private final List<TableRule> entries;

  UnmatchedRuleGuard(SinkServices services, TableRules rules) {
    this.services = services;
    this.rules = rules;
    prefix = "icewake.seen-columns." + services.settings().common().name() + ".";
    entries =
        services.settings().common().tables().stream()
            .filter(entry -> rules.policy().isActive() && !entry.columns().isEmpty())
            .filter(entry -> entry.tables().matches(rules.name().schema(), rules.name().table()))
            .toList();
  }

  /** The columns that the entries with the table's exact name have rules for. */
  List<String> namedExactly() {
    return entries.stream()
        .filter(entry -> entry.tables().isExact())
        .flatMap(entry -> entry.columns().keySet().stream())
        .toList();
  }

  /** Takes note of names that the table has or had. */
  void add(Collection<String> columns) {
    if (!entries.isEmpty()) {
      record(columns);
    }
  }

  /**
   * Checks the rules, and takes note of the names.
   *
   * @param present the columns of the record at hand
   * @param former any others that the table has had
   */
  void require(List<String> present, Collection<String> former) {
    if (entries.isEmpty()) {
      return;
    }
    List<Seen> all = record(Stream.concat(present.stream(), former.stream()).toList());
    List<String> unnamed =
        present.stream().filter(name -> rules.policy().ruleNaming(name) == null).toList();
    // Where every column has a rule of its own, none can be what a misspelt one was meant for.
    for (TableRule entry : unnamed.isEmpty() ? List.<TableRule>of() : entries) {
      Set<String> unmatched = new TreeSet<>(entry.columns().keySet());
      unmatched.remove(ColumnRule.OTHERS);
      all.stream()
          .filter(seen -> entry.tables().matches(seen.table.schema(), seen.table.table()))
          .forEach(seen -> unmatched.removeAll(seen.columns));
      if (!unmatched.isEmpty()) {
        Problem refusal =
            new Problem(
                SinkErrorCode.COLUMN_RULE_UNMATCHED,
                "Under tables, %s has a rule for %s, which has never matched a column."
                    .formatted(entry.tables(), String.join(", ", unmatched)),
                "Write it in the source's own spelling. If only later records have it, give these columns of %s a rule each, if only keep: %s."
                    .formatted(rules.name(), String.join(", ", unnamed)));
        throw entry.tables().isExact()
            ? new SetupException(refusal)
            : new BlockedRecordException(
                Suspension.Kind.HELD_BACK,
                refusal.then("It also goes on once another table has matched the rule."));
      }
    }
  }

  /** Returns what all tables have had. A name that a race loses is added by the next call. */
  private List<Seen> record(Collection<String> columns) {
    Map<String, Seen> all = services.topicTables().read(prefix, Seen.class);
    Seen own =
        all.computeIfAbsent(
            rules.name().toString(), first -> new Seen(rules.name(), new TreeSet<>()));
    if (own.columns.addAll(columns)) {
      services.topicTables().write(Map.of(prefix + rules.name(), own));
    }
    return List.copyOf(all.values());
  }
}
