package io.icewake.rows;

import io.icewake.config.ColumnRule;
import io.icewake.config.TableRule;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.source.TableName;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a table's columns reach the lake. It is a pure function of the settings, the
 * earlier decisions and the source's schema, and it fails closed:
 *
 * <ol>
 *   <li>A pipeline with no {@code drop} or {@code hash} has nothing to hold back.
 *   <li>An approved column stays approved, and a rule stays with its column through a rename.
 *   <li>A later column of a table with rules is held back until a rule covers it. So is a later
 *       table: see {@link #admitsLaterTable}.
 *   <li>A column whose type holds the row of a table with rules is held back from the start.
 * </ol>
 *
 * <p>Columns are known by id. Where a source cannot prove that an id is still the same column, the
 * caller says so first, through {@link ColumnDecisions#doubting} or {@link ColumnDecisions#byName}.
 */
public final class ColumnPolicy {
  private final List<TableRule> entries;
  private final TableName table;
  private final Map<String, ColumnRule> rules;
  private final @Nullable ColumnRule others;
  private final boolean active;

  /** The policy for one table. It needs the entries for all tables. */
  public ColumnPolicy(List<TableRule> entries, TableName table) {
    this.entries = entries;
    this.table = table;
    rules = TableRule.merge(entries, table.schema(), table.table()).columns();
    others = rules.get(ColumnRule.OTHERS);
    active = isActive(entries);
  }

  /** Whether any entry excludes or hashes a column. If none does, nothing is held back. */
  public static boolean isActive(List<TableRule> entries) {
    return entries.stream()
        .anyMatch(entry -> entry.columns().values().stream().anyMatch(ColumnPolicy::hides));
  }

  public boolean isActive() {
    return active;
  }

  public TableName table() {
    return table;
  }

  /** Whether the table has rules that make a later column wait, or that hide it. */
  public boolean hasRules() {
    return active && !rules.isEmpty();
  }

  /** The rule that names a column, which the one for all others does not. */
  public @Nullable ColumnRule ruleNaming(String column) {
    return rules.get(column);
  }

  /**
   * The rule to suggest for a column that waits: its own, or else the strictest that its name has
   * in any table, so that pasting the suggestion does not show a backup's secrets.
   */
  public ColumnRule suggestion(String column) {
    Stream<ColumnRule> anywhere =
        entries.stream().map(entry -> entry.columns().getOrDefault(column, ColumnRule.KEEP));
    return rules.getOrDefault(
        column, anywhere.min(Comparator.naturalOrder()).orElse(ColumnRule.KEEP));
  }

  /** Whether a column of this name is excluded or hashed, whatever its past. */
  public boolean hidesByName(String column) {
    return hides(rules.getOrDefault(column, others));
  }

  /**
   * Whether a table that is not yet approved may be: an entry with its exact name gives it {@code
   * columns}, or any entry has a rule for all its columns.
   */
  public boolean admitsLaterTable() {
    return !active
        || others != null
        || entries.stream()
            .filter(entry -> entry.givesColumns() && entry.tables().isExact())
            .anyMatch(entry -> entry.tables().matches(table.schema(), table.table()));
  }

  /** As {@link #decide(ColumnDecisions, TableShape, Map)}, where no type holds a table's row. */
  public ColumnDecisions decide(ColumnDecisions earlier, TableShape shape) {
    return decide(earlier, shape, Map.of());
  }

  /**
   * Decides for each column of a shape.
   *
   * @param earlier the last result, under any settings; {@link ColumnDecisions#approving} at first
   * @param rowTypes by column id, the tables whose rows the column's type holds, at any depth
   */
  public ColumnDecisions decide(
      ColumnDecisions earlier, TableShape shape, Map<Integer, Set<TableName>> rowTypes) {
    if (!active) {
      return ColumnDecisions.approving(shape);
    }
    List<ColumnDecision> decisions = new ArrayList<>();
    for (Column column : shape.columns()) {
      ColumnDecision before = earlier.find(column.id()).orElse(null);
      Set<TableName> rows = rowTypes.getOrDefault(column.id(), Set.of());
      decisions.add(renamed(column, before).orElseGet(() -> byName(column, before, rows)));
    }
    return new ColumnDecisions(decisions);
  }

  /** Decides on the same columns under these settings, which may have changed since. */
  public ColumnDecisions decideAgain(ColumnDecisions earlier) {
    List<Column> columns = new ArrayList<>();
    for (ColumnDecision column : earlier.columns()) {
      columns.add(new Column(column.id(), column.name(), Types.StringType.get()));
    }
    return decide(earlier, new TableShape(columns, List.of()));
  }

  /** The decision that a column's earlier name gives it, unless its present name decides. */
  private Optional<ColumnDecision> renamed(Column column, @Nullable ColumnDecision before) {
    String entry = before == null ? null : before.entry();
    if (before == null || entry == null || entry.equals(column.name())) {
      return Optional.empty();
    }
    ColumnRule own = rules.get(column.name());
    ColumnRule inherited = rules.get(entry);
    boolean wasHidden = before.treatment() != Treatment.KEEP;
    if (inherited == null && wasHidden && own != null && hides(others)) {
      inherited = others;
    }
    if (inherited != null && (own == null || inherited.compareTo(own) < 0)) {
      // The settings seem to ask for this column, so its absence must not pass in silence.
      boolean surprising = inherited == ColumnRule.DROP && own != null;
      return Optional.of(
          decision(column, surprising ? Treatment.HOLD_HIDDEN : Treatment.of(inherited), entry));
    }
    return wasHidden && own == null && !hides(others)
        ? Optional.of(decision(column, Treatment.HOLD_HIDDEN, null))
        : Optional.empty();
  }

  private ColumnDecision byName(
      Column column, @Nullable ColumnDecision before, Set<TableName> rowTypes) {
    ColumnRule rule = rules.getOrDefault(column.name(), hides(others) ? others : null);
    if (rule != null) {
      return decision(column, Treatment.of(rule), column.name());
    }
    Treatment then = before == null ? null : before.treatment();
    if (then == Treatment.HOLD_HIDDEN || rowTypes.stream().anyMatch(this::mayHideColumns)) {
      return decision(column, Treatment.HOLD_HIDDEN, null);
    }
    // A table that has no rules may itself be held back, and its rows with it.
    boolean waits = then == null ? hasRules() || !rowTypes.isEmpty() : then == Treatment.HOLD_NEW;
    return decision(column, waits && others == null ? Treatment.HOLD_NEW : Treatment.KEEP, null);
  }

  private boolean mayHideColumns(TableName other) {
    Map<String, ColumnRule> its = TableRule.merge(entries, other.schema(), other.table()).columns();
    return its.values().stream().anyMatch(ColumnPolicy::hides)
        || (!its.isEmpty() && !its.containsKey(ColumnRule.OTHERS));
  }

  private static boolean hides(@Nullable ColumnRule rule) {
    return rule == ColumnRule.DROP || rule == ColumnRule.HASH;
  }

  private static ColumnDecision decision(
      Column column, Treatment treatment, @Nullable String entry) {
    return new ColumnDecision(column.id(), column.name(), treatment, entry);
  }
}
