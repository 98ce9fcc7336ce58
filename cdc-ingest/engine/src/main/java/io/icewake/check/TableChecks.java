package io.icewake.check;

import static java.util.Objects.requireNonNull;

import io.icewake.catalog.InternalTables;
import io.icewake.config.ColumnRule;
import io.icewake.config.Settings;
import io.icewake.config.TableRule;
import io.icewake.config.TableSettings;
import io.icewake.rows.TableRules;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.Column;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.TableIdentifier;

/** Holds the {@code tables} settings against the tables that the source really has. */
public final class TableChecks {
  private static final Pattern PARTITION_TERM =
      Pattern.compile("(?:\\w+\\((?:\\d+, )?)?(?:\"((?:[^\"]|\"\")*)\"|(\\w+))\\)?");

  private final Settings settings;
  private final Set<TableName> mirrored;
  private final Map<TableName, Finding> leftOut;
  private final List<Finding> findings;

  private TableChecks(Settings settings, DiscoveredTables inventory, Set<TableName> mirrored) {
    this.settings = settings;
    this.mirrored = mirrored;
    leftOut = new LinkedHashMap<>(inventory.leftOut());
    findings = new ArrayList<>(inventory.findings());
  }

  /**
   * Adds findings to an inventory, and leaves out the tables that the settings do not fit.
   *
   * @param mirrored the tables that already have a mirror, which keep it against a newcomer
   */
  public static DiscoveredTables review(
      Settings settings, DiscoveredTables inventory, Set<TableName> mirrored) {
    TableChecks checks = new TableChecks(settings, inventory, mirrored);
    checks.checkNames(inventory.tables());
    settings.tables().forEach(rule -> checks.checkRule(rule, inventory));
    inventory.tables().forEach(checks::checkColumns);
    return new DiscoveredTables(
        inventory.tables().stream()
            .filter(table -> !checks.leftOut.containsKey(table.name()))
            .toList(),
        checks.leftOut,
        checks.findings,
        inventory.estimatedRows());
  }

  private void checkNames(List<SourceTable> tables) {
    Map<TableIdentifier, Set<TableName>> claims = new HashMap<>();
    Stream.concat(tables.stream().map(SourceTable::name), mirrored.stream())
        .forEach(
            name ->
                claims
                    .computeIfAbsent(
                        new TableRules(settings, name).identifier(), key -> new LinkedHashSet<>())
                    .add(name));
    for (SourceTable table : tables) {
      TableName name = table.name();
      TableIdentifier target = new TableRules(settings, name).identifier();
      Set<TableName> rivals = requireNonNull(claims.get(target));
      String fix = "Give it another `name` under `tables`, or exclude it.";
      if (InternalTables.isReserved(target)) {
        refuse(
            name,
            "%s would become %s, which icewake keeps for itself.".formatted(name, target),
            fix);
      } else if (rivals.size() > 1
          && (!mirrored.contains(name) || rivals.stream().filter(mirrored::contains).count() > 1)) {
        String others =
            rivals.stream()
                .filter(rival -> !rival.equals(name))
                .map(TableName::toString)
                .collect(Collectors.joining(" and "));
        refuse(
            name,
            "%s would become the Iceberg table %s, and so would %s."
                .formatted(name, target, others),
            fix);
      }
    }
  }

  private void checkRule(TableRule rule, DiscoveredTables inventory) {
    Predicate<TableName> matches = name -> rule.tables().matches(name.schema(), name.table());
    List<SourceTable> tables =
        inventory.tables().stream().filter(table -> matches.test(table.name())).toList();
    if (tables.isEmpty()) {
      if (inventory.leftOut().keySet().stream().noneMatch(matches)) {
        add(
            Severity.WARNING,
            "The `tables` entry %s matches no included table.".formatted(rule.tables()),
            "Write it as schema.table, in the source's own spelling.");
      }
      return;
    }
    // A misspelt name must not let a secret through. Once the table is mirrored, the column has
    // since been dropped, or renamed, which it is safe against.
    boolean settled = tables.stream().map(SourceTable::name).anyMatch(mirrored::contains);
    for (String column : new TreeSet<>(rule.columns().keySet())) {
      if (!column.equals(ColumnRule.OTHERS)
          && tables.stream().noneMatch(table -> has(table, column))) {
        String message =
            "`columns` of %s names %s, and there is no such column to mirror."
                .formatted(rule.tables(), column);
        String fix = "Write it in the source's own spelling, or remove it.";
        if (settled) {
          add(Severity.WARNING, message, fix);
        } else {
          tables.forEach(table -> refuse(table.name(), message, fix));
        }
      }
    }
  }

  private void checkColumns(SourceTable table) {
    TableName name = table.name();
    TableSettings rules = settings.table(name.schema(), name.table());
    for (int index : table.shape().key()) {
      String column = table.shape().columns().get(index).name();
      if (rules.rule(column) == ColumnRule.DROP && !mayKeepItsRule(name, rules, column)) {
        refuse(
            name,
            "Column %s of %s is dropped, but is part of its key.".formatted(column, name),
            "Set it to keep or hash.");
      }
    }
    for (Column column : table.shape().columns()) {
      if (!settings.hasRuleFor(name.schema(), name.table(), column.name())
          && rules.columns().keySet().stream()
              .filter(entry -> rules.rule(entry) != ColumnRule.KEEP)
              .anyMatch(hidden -> hidden.equalsIgnoreCase(column.name()) && !has(table, hidden))) {
        String message =
            "Column %s of %s differs only in case from one that is dropped or hashed."
                .formatted(column.name(), name);
        String fix = "Set it to drop, hash or keep in its own spelling.";
        // In a mirrored table, it may be the renamed column, which has kept its rule.
        if (mirrored.contains(name)) {
          add(Severity.WARNING, message, fix);
        } else {
          refuse(name, message, fix);
        }
      }
    }
    for (String term : rules.partitionBy()) {
      Matcher parts = PARTITION_TERM.matcher(term);
      if (parts.matches()) {
        String column =
            parts.group(2) != null ? parts.group(2) : parts.group(1).replace("\"\"", "\"");
        if (!has(table, column) && !column.startsWith("_")) {
          // In a mirrored table, the term has followed a renamed column or lapsed with a dropped
          // one.
          add(
              mirrored.contains(name) ? Severity.WARNING : Severity.ERROR,
              "`partition-by` of %s names %s, and there is no such column to mirror."
                  .formatted(name, column),
              "Write it in the source's own spelling, or remove it.");
        }
      }
    }
  }

  /** A mirrored column that only the rule for all others covers may have been renamed. */
  private boolean mayKeepItsRule(TableName table, TableSettings rules, String column) {
    return mirrored.contains(table) && !rules.columns().containsKey(column);
  }

  private static boolean has(SourceTable table, String column) {
    return table.shape().columns().stream().anyMatch(other -> other.name().equals(column));
  }

  private void refuse(TableName table, String message, String fix) {
    leftOut.putIfAbsent(table, new Finding(Severity.ERROR, table, message, fix, List.of()));
  }

  private void add(Severity severity, String message, String fix) {
    findings.add(new Finding(severity, null, message, fix, List.of()));
  }
}
