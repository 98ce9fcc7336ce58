package io.icewake.rows;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** The column policy's decision for each column of a source table, in the table's order. */
public final class ColumnDecisions {
  private final List<ColumnDecision> columns;
  private final Map<Integer, ColumnDecision> byId = new HashMap<>();

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public ColumnDecisions(List<ColumnDecision> columns) {
    this.columns = List.copyOf(columns);
    columns.forEach(column -> byId.put(column.id(), column));
  }

  /** Approves every column of a table. The policy still applies the rules to them. */
  public static ColumnDecisions approving(TableShape shape) {
    return of(shape, column -> decision(column, Treatment.KEEP));
  }

  @JsonValue
  public List<ColumnDecision> columns() {
    return columns;
  }

  public Optional<ColumnDecision> find(int id) {
    return Optional.ofNullable(byId.get(id));
  }

  public List<ColumnDecision> heldBack() {
    return columns.stream().filter(column -> column.treatment().isHeldBack()).toList();
  }

  /** Whether any column is excluded, hashed or held back. */
  public boolean hidesAny() {
    return columns.stream().anyMatch(column -> column.treatment() != Treatment.KEEP);
  }

  /** For a table that has taken this one's name. Its other columns wait, rules or no rules. */
  public ColumnDecisions byName(TableShape successor) {
    Map<String, ColumnDecision> named = new HashMap<>();
    columns.forEach(column -> named.put(column.name(), column));
    return of(
        successor,
        column -> {
          ColumnDecision old = named.get(column.name());
          return old == null
              ? decision(column, Treatment.HOLD_NEW)
              : new ColumnDecision(column.id(), column.name(), old.treatment(), old.entry());
        });
  }

  /**
   * Withdraws the approval of the columns that the source cannot prove to be the approved ones.
   * That matters only where a hidden column could have taken their place.
   */
  public ColumnDecisions doubting(Set<Integer> unproven) {
    if (unproven.isEmpty() || !hidesAny()) {
      return this;
    }
    List<ColumnDecision> next = new ArrayList<>();
    for (ColumnDecision column : columns) {
      boolean withdrawn = column.treatment() == Treatment.KEEP && unproven.contains(column.id());
      next.add(
          withdrawn
              ? new ColumnDecision(column.id(), column.name(), Treatment.HOLD_NEW, null)
              : column);
    }
    return new ColumnDecisions(next);
  }

  /** For a renamed table: what was hidden under its old name waits for a rule under the new one. */
  public ColumnDecisions hidingAsIn(ColumnDecisions origin) {
    List<ColumnDecision> next = new ArrayList<>();
    for (ColumnDecision column : columns) {
      Treatment then = origin.find(column.id()).map(ColumnDecision::treatment).orElse(null);
      Treatment held = then == null || then.isHeldBack() ? then : Treatment.HOLD_HIDDEN;
      next.add(
          held == null || then == Treatment.KEEP || column.treatment() != Treatment.KEEP
              ? column
              : new ColumnDecision(column.id(), column.name(), held, null));
    }
    return new ColumnDecisions(next);
  }

  /** These, but with no column showing more than before. Only a new copy can fill one in. */
  public ColumnDecisions showingNoMoreThan(ColumnDecisions before) {
    List<ColumnDecision> next = new ArrayList<>();
    for (ColumnDecision column : columns) {
      ColumnDecision old = before.find(column.id()).orElse(column);
      ColumnDecision shown = column.treatment().showsMoreThan(old.treatment()) ? old : column;
      next.add(new ColumnDecision(column.id(), column.name(), shown.treatment(), shown.entry()));
    }
    return new ColumnDecisions(next);
  }

  /** The columns whose stored values these decisions outdate, since they show more or less. */
  public List<ColumnDecision> changedSince(ColumnDecisions before) {
    List<ColumnDecision> changed = new ArrayList<>();
    for (ColumnDecision column : columns) {
      Treatment now = column.treatment();
      Treatment then = before.find(column.id()).map(ColumnDecision::treatment).orElse(now);
      if (now.showsMoreThan(then) || then.showsMoreThan(now)) {
        changed.add(column);
      }
    }
    return changed;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof ColumnDecisions decisions && columns.equals(decisions.columns);
  }

  @Override
  public int hashCode() {
    return columns.hashCode();
  }

  @Override
  public String toString() {
    return columns.toString();
  }

  private static ColumnDecisions of(TableShape shape, Function<Column, ColumnDecision> decide) {
    return new ColumnDecisions(shape.columns().stream().map(decide).toList());
  }

  private static ColumnDecision decision(Column column, Treatment treatment) {
    return new ColumnDecision(column.id(), column.name(), treatment, null);
  }
}
