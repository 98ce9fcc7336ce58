package io.icewake.sink;

import static java.util.Objects.requireNonNull;

import io.icewake.config.ColumnRule;
import io.icewake.failure.SetupException;
import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnPolicy;
import io.icewake.rows.HeldBackAdvice;
import io.icewake.rows.TableRules;
import io.icewake.source.ColumnOrder;
import io.icewake.source.Finding;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types;

/**
 * Puts one table's columns to the {@link ColumnPolicy}. Records prove no column's identity, so the
 * approvals go by name, and a column that has moved counts as new.
 */
final class ColumnApprovals {
  private final TableRules rules;
  private final ColumnPolicy policy;

  ColumnApprovals(TableRules rules) {
    this.rules = rules;
    this.policy = rules.policy();
  }

  static boolean isExcluded(TableRules rules, String column) {
    ColumnRule own = rules.policy().ruleNaming(column);
    return (own == null ? rules.hiding().get(ColumnRule.OTHERS) : own) == ColumnRule.DROP;
  }

  /** Decides for a table that is not yet mirrored, or throws {@link BlockedRecordException}. */
  Map<String, Treatment> admitTable(List<String> columns) {
    if (!policy.admitsLaterTable()) {
      throw heldBack(HeldBackAdvice.table(policy, columns), columns);
    }
    return approve(columns);
  }

  /** What the rules make of columns that are all approved. */
  Map<String, Treatment> approve(List<String> columns) {
    Map<String, Treatment> approved = new HashMap<>();
    columns.forEach(column -> approved.put(column, Treatment.KEEP));
    return byName(decide(approved, Set.of(), columns));
  }

  /**
   * Decides for the columns that follow the last ones, or throws {@link BlockedRecordException}.
   */
  Map<String, Treatment> admit(TopicSchemaHistory history, List<String> columns) {
    Set<String> unproven =
        history.last().inferred()
            ? Set.of()
            : ColumnOrder.unproven(history.last().columns(), columns);
    ColumnDecisions decisions = decide(history.treatments(), unproven, columns);
    List<ColumnDecision> held = decisions.heldBack();
    if (!held.isEmpty()) {
      throw heldBack(
          HeldBackAdvice.columns(policy, held), held.stream().map(ColumnDecision::name).toList());
    }
    return byName(decisions);
  }

  /** Refuses settings under which the stored rows would be other than they are. */
  void requireSameRules(TopicSchemaHistory history, TableShape table) {
    Map<String, Treatment> stored = treatments(table);
    stored.putAll(history.treatments());
    Map<String, Treatment> now = byName(decide(stored, Set.of(), List.copyOf(stored.keySet())));
    // A history keeps the columns that the source has dropped, and those need no rule.
    now.replaceAll(
        (name, next) ->
            history.treatments().containsKey(name) || policy.ruleNaming(name) != null
                ? next
                : requireNonNull(stored.get(name)));
    if (!now.equals(stored) || !rules.digestWith(history.hiding()).equals(history.digest())) {
      throw changedRules();
    }
  }

  SetupException changedRules() {
    return new SetupException(
        SinkErrorCode.TABLE_RULES_CHANGED,
        "The mode or columns of %s, or the hash secret, have changed.".formatted(rules.name()),
        "Change them back, or drop %s to have it built again from the topic's first record."
            .formatted(rules.identifier()));
  }

  /** The sign of a stored column's id tells it from its hashed form. */
  static Treatment treatment(Column stored) {
    return stored.id() < 0 ? Treatment.HASH : Treatment.KEEP;
  }

  static Map<String, Treatment> treatments(TableShape stored) {
    Map<String, Treatment> treatments = new TreeMap<>();
    stored.columns().forEach(column -> treatments.put(column.name(), treatment(column)));
    return treatments;
  }

  private ColumnDecisions decide(
      Map<String, Treatment> approved, Set<String> unproven, List<String> columns) {
    Map<String, Integer> ids = new HashMap<>();
    Stream.concat(columns.stream(), approved.keySet().stream())
        .forEach(name -> ids.putIfAbsent(name, ids.size() + 1));
    Function<String, Integer> id = name -> requireNonNull(ids.get(name));
    List<ColumnDecision> earlier = new ArrayList<>();
    approved.forEach(
        (name, then) -> earlier.add(new ColumnDecision(id.apply(name), name, then, null)));
    List<Column> named =
        columns.stream()
            .map(name -> new Column(id.apply(name), name, Types.StringType.get()))
            .toList();
    return policy.decide(
        new ColumnDecisions(earlier)
            .doubting(unproven.stream().map(id).collect(Collectors.toSet())),
        new TableShape(named, List.of()));
  }

  private static Map<String, Treatment> byName(ColumnDecisions decisions) {
    Map<String, Treatment> treatments = new TreeMap<>();
    decisions.columns().forEach(column -> treatments.put(column.name(), column.treatment()));
    return treatments;
  }

  private BlockedRecordException heldBack(Finding finding, List<String> columns) {
    List<String> entries = new ArrayList<>();
    for (String column : columns) {
      ColumnRule rule = policy.suggestion(column);
      entries.add(quoted(column) + ": " + rule.name().toLowerCase(Locale.ROOT));
    }
    String glob = rules.name().toString().replaceAll("[\\\\*?]", "\\\\$0");
    String fix =
        "To approve, merge this into the connector's settings, with drop or hash for whatever must stay hidden: tables={%s: {columns: {%s}}}"
            .formatted(quoted(glob), String.join(", ", entries));
    return new BlockedRecordException(Suspension.Kind.HELD_BACK, finding.problem().withFix(fix));
  }

  /** Single quotes need no escape in a connector's JSON, but cannot hold every character. */
  private static String quoted(String name) {
    return name.codePoints().anyMatch(Character::isISOControl)
        ? Json.write(name)
        : "'" + name.replace("'", "''") + "'";
  }
}
