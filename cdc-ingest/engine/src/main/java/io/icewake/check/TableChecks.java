package io.icewake.check;

import static io.icewake.check.CheckErrorCode.TABLE_SETTING_UNMATCHED;
import static io.icewake.failure.StandardErrorCode.TABLE_KEY_UNUSABLE;
import static java.util.Objects.requireNonNull;

import io.icewake.catalog.InternalTables;
import io.icewake.config.ColumnRule;
import io.icewake.config.PartitionByTerm;
import io.icewake.config.Settings;
import io.icewake.config.TableRule;
import io.icewake.config.TableSettings;
import io.icewake.failure.ErrorCode;
import io.icewake.failure.Problem;
import io.icewake.rows.TableRules;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import io.icewake.source.KeyCheck;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.Column;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.TableIdentifier;

/** Checks the {@code tables} settings against the tables that the source really has. */
public final class TableChecks {
  static final String RESPELL = "Write it in the source's own spelling, or remove it.";

  private final Settings settings;
  private final Set<TableName> mirrored;
  private final Map<TableName, Finding> leftOut;
  private final List<Finding> findings;

  private TableChecks(Settings settings, DiscoveredTables discovered, Set<TableName> mirrored) {
    this.settings = settings;
    this.mirrored = mirrored;
    leftOut = new LinkedHashMap<>(discovered.leftOut());
    findings = new ArrayList<>(discovered.findings());
  }

  /**
   * Adds findings to the discovered tables, and leaves out those that the settings do not fit.
   *
   * @param mirrored the tables that already have a mirror, which keep it against a newcomer
   */
  public static DiscoveredTables review(
      Settings settings, DiscoveredTables discovered, Set<TableName> mirrored) {
    TableChecks checks = new TableChecks(settings, discovered, mirrored);
    checks.checkNames(discovered.tables());
    settings.tables().stream()
        .filter(TableRule::isWritten)
        .forEach(rule -> checks.checkRule(rule, discovered));
    discovered.tables().forEach(checks::checkColumns);
    return new DiscoveredTables(
        discovered.tables().stream()
            .filter(table -> !checks.leftOut.containsKey(table.name()))
            .toList(),
        checks.leftOut,
        checks.findings,
        discovered.estimatedRows());
  }

  private void checkNames(List<SourceTable> tables) {
    Function<TableName, TableIdentifier> targetOf =
        name -> new TableRules(settings, name).identifier();
    Map<TableIdentifier, List<TableName>> claims =
        Stream.concat(tables.stream().map(SourceTable::name), mirrored.stream())
            .distinct()
            .collect(Collectors.groupingBy(targetOf));
    for (SourceTable table : tables) {
      TableName name = table.name();
      TableIdentifier target = targetOf.apply(name);
      List<TableName> rivals = requireNonNull(claims.get(target));
      if (InternalTables.isReserved(target)) {
        refuseName(
            name, "%s would become %s, which icewake keeps for itself.".formatted(name, target));
      } else if (rivals.size() > 1
          && (!mirrored.contains(name) || rivals.stream().filter(mirrored::contains).count() > 1)) {
        String others =
            rivals.stream()
                .filter(rival -> !rival.equals(name))
                .map(TableName::toString)
                .collect(Collectors.joining(" and "));
        refuseName(
            name,
            "%s would become the Iceberg table %s, and so would %s."
                .formatted(name, target, others));
      }
    }
  }

  private void checkRule(TableRule rule, DiscoveredTables discovered) {
    Predicate<TableName> matches = name -> rule.tables().matches(name.schema(), name.table());
    List<SourceTable> tables =
        discovered.tables().stream().filter(table -> matches.test(table.name())).toList();
    if (tables.isEmpty()) {
      if (discovered.leftOut().keySet().stream().noneMatch(matches)) {
        findings.add(
            Finding.warning(
                TABLE_SETTING_UNMATCHED,
                "The `tables` entry %s matches no included table.".formatted(rule.tables()),
                "Write it as schema.table, in the source's own spelling."));
      }
      return;
    }
    // A misspelt name must not let a secret through. If a table is mirrored already, the column
    // has since been dropped or renamed, and the column policy covers both.
    boolean settled = tables.stream().map(SourceTable::name).anyMatch(mirrored::contains);
    for (String column : new TreeSet<>(rule.columns().keySet())) {
      if (!column.equals(ColumnRule.OTHERS)
          && tables.stream().noneMatch(table -> has(table, column))) {
        String message =
            "`columns` of %s names %s, and there is no such column to mirror."
                .formatted(rule.tables(), column);
        if (settled) {
          findings.add(Finding.warning(TABLE_SETTING_UNMATCHED, message, RESPELL));
        } else {
          tables.forEach(table -> refuse(table.name(), TABLE_SETTING_UNMATCHED, message, RESPELL));
        }
      }
    }
  }

  private void checkColumns(SourceTable table) {
    TableName name = table.name();
    TableSettings rules = settings.table(name.schema(), name.table());
    KeyCheck.missingColumn(table.shape(), column -> isExcluded(name, rules, column.name()))
        .map(
            key ->
                "Column %s of %s is dropped, but is part of its key.".formatted(key.name(), name))
        .ifPresent(cause -> refuse(name, TABLE_KEY_UNUSABLE, cause, "Set it to keep or hash."));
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
          findings.add(Finding.warning(TABLE_SETTING_UNMATCHED, message, fix));
        } else {
          refuse(name, TABLE_SETTING_UNMATCHED, message, fix);
        }
      }
    }
    for (String term : rules.partitionBy()) {
      String column = PartitionByTerm.parse(term).column();
      if (!has(table, column) && !column.startsWith("_")) {
        String cause =
            "`partition-by` of %s names %s, and there is no such column to mirror."
                .formatted(name, column);
        // A mirrored table's term has followed a renamed column, or lapsed with a dropped one.
        Severity severity = mirrored.contains(name) ? Severity.WARNING : Severity.ERROR;
        findings.add(Finding.of(severity, new Problem(TABLE_SETTING_UNMATCHED, cause, RESPELL)));
      }
    }
  }

  /** A mirrored column that only the rule for all others covers may have been renamed. */
  private boolean isExcluded(TableName table, TableSettings rules, String column) {
    return rules.rule(column) == ColumnRule.DROP
        && (!mirrored.contains(table) || rules.columns().containsKey(column));
  }

  static boolean has(SourceTable table, String column) {
    return table.shape().columns().stream().anyMatch(other -> other.name().equals(column));
  }

  private void refuseName(TableName table, String cause) {
    String fix = "Give it another `name` under `tables`, or exclude it.";
    refuse(table, CheckErrorCode.TARGET_NAME_CONFLICT, cause, fix);
  }

  private void refuse(TableName table, ErrorCode code, String cause, String fix) {
    leftOut.putIfAbsent(table, Finding.error(code, cause, fix).on(table));
  }
}
