package io.icewake.rows;

import io.icewake.config.ColumnRule;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.source.Finding;
import io.icewake.source.KeyCheck;
import io.icewake.source.TableName;
import io.icewake.text.YamlQuoting;
import io.icewake.writer.TableShape;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Names what the {@link ColumnPolicy} holds back, with the YAML that approves it. */
public final class HeldBackAdvice {
  private HeldBackAdvice() {}

  /** For whatever a stored approval holds back: the table, some columns, or nothing. */
  public static Optional<Finding> of(ColumnPolicy policy, TableApproval approval) {
    List<ColumnDecision> held = approval.heldBack();
    if (approval.approved()) {
      return held.isEmpty() ? Optional.empty() : Optional.of(columns(policy, held));
    }
    Map<String, String> rules = new LinkedHashMap<>();
    for (ColumnDecision column : held) {
      String name = column.name();
      boolean staysHidden = column.hidesEarlierValues() && policy.ruleNaming(name) == null;
      rules.put(name, rule(name, staysHidden ? ColumnRule.DROP : policy.suggestion(name)));
    }
    return Optional.of(newTable(policy.table(), List.copyOf(rules.values())));
  }

  /** For a later table with these columns. The YAML overrides no rule that a glob gives it. */
  public static Finding table(ColumnPolicy policy, List<String> columns) {
    List<String> rules = columns.stream().map(name -> rule(name, policy.suggestion(name))).toList();
    return newTable(policy.table(), rules);
  }

  /** For a table that cannot be written, if one of its held columns is in the shape's key. */
  public static Optional<Finding> key(
      ColumnPolicy policy, List<ColumnDecision> held, TableShape shape) {
    List<String> names = held.stream().map(ColumnDecision::name).toList();
    return KeyCheck.missingColumn(shape, column -> names.contains(column.name()))
        .map(column -> wholeTable(policy, held, "Its key is among them"));
  }

  /** For a table whose past would be lost with a column that is held back. */
  static Finding past(ColumnPolicy policy, List<ColumnDecision> held) {
    return wholeTable(policy, held, "It keeps past values of such a column");
  }

  private static Finding wholeTable(ColumnPolicy policy, List<ColumnDecision> held, String why) {
    Finding all = columns(policy, held);
    String cause = "%s %s, so the whole table waits.".formatted(all.problem().cause(), why);
    return Finding.warning(StandardErrorCode.TABLE_HELD_BACK, cause, all.problem().fix())
        .on(policy.table());
  }

  /** For some columns of a table, which must all be held back. */
  public static Finding columns(ColumnPolicy policy, List<ColumnDecision> held) {
    TableName table = policy.table();
    String list =
        held.stream()
            .map(column -> column.name() + " (" + reason(column) + ")")
            .collect(Collectors.joining(", "));
    return finding(
        StandardErrorCode.COLUMN_HELD_BACK,
        table,
        "%s has %s held back: %s."
            .formatted(table, held.size() == 1 ? "a column" : held.size() + " columns", list),
        held.stream().map(column -> approval(policy, column)).distinct().toList());
  }

  private static String approval(ColumnPolicy policy, ColumnDecision column) {
    String name = column.approvingName();
    boolean isNew = column.treatment() == Treatment.HOLD_NEW;
    return rule(name, isNew ? policy.suggestion(name) : ColumnRule.KEEP);
  }

  private static Finding newTable(TableName table, List<String> rules) {
    String cause =
        "%s is held back: it is a new table, and may have values that are excluded or hashed elsewhere.";
    return finding(StandardErrorCode.TABLE_HELD_BACK, table, cause.formatted(table), rules);
  }

  private static String reason(ColumnDecision column) {
    if (column.treatment() == Treatment.HOLD_NEW) {
      return "new, or not provably the approved column";
    }
    return column.entry() == null
        ? "its type or its past ties it to excluded or hashed values"
        : "excluded under its earlier name " + column.entry();
  }

  private static Finding finding(
      StandardErrorCode code, TableName table, String cause, List<String> rules) {
    String fix =
        "To approve, merge this into the settings, with drop or hash for whatever must stay hidden, and restart: tables: {%s: {columns: {%s}}}"
            .formatted(YamlQuoting.exactGlob(table.toString()), String.join(", ", rules));
    return Finding.warning(code, cause, fix).on(table);
  }

  private static String rule(String column, ColumnRule rule) {
    String key = YamlQuoting.quoted(YamlQuoting.literal(column));
    return key + ": " + rule.name().toLowerCase(Locale.ROOT);
  }
}
