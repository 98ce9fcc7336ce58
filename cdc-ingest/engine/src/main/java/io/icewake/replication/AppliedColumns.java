package io.icewake.replication;

import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnTracker;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.HeldBackAdvice;
import io.icewake.rows.TableRules;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The column policy's decisions for a table that follows the log. */
final class AppliedColumns {
  private static final Logger LOG = LoggerFactory.getLogger(AppliedColumns.class);

  private final TableRules rules;
  private final ColumnTracker tracker;
  private DecidedTable applied;
  private @Nullable String copyWanted;
  private List<ColumnDecision> reported = List.of();

  /** Starts from the decisions that the stored rows were written under. */
  AppliedColumns(Source source, TableRules rules, DecidedTable stored) {
    this.rules = rules;
    tracker = new ColumnTracker(source, rules);
    applied = stored;
  }

  DecidedTable applied() {
    return applied;
  }

  ColumnDecisions decisions() {
    return applied.decisions();
  }

  /** Why only a new copy can make the stored rows match the decisions, if that is so. */
  @Nullable String copyWanted() {
    return copyWanted;
  }

  /** The decisions for a decoder's table. A column shows no more until a copy has filled it in. */
  ColumnDecisions decide(TableDecoder decoder) {
    ColumnDecisions wanted = tracker.afterSchemaChange(applied, decoder);
    for (ColumnDecision column : wanted.changedSince(decisions())) {
      if (!hidesMore(column)) {
        copyWanted = "column " + column.name() + " is approved";
      } else if (column.treatment().isHeldBack()) {
        copyWanted = "column " + column.name() + " is held back";
      }
    }
    return wanted.showingNoMoreThan(decisions());
  }

  /** A column that was mirrored, and of which these decisions show less. */
  Optional<ColumnDecision> withdrawnBy(ColumnDecisions next) {
    return next.changedSince(decisions()).stream().filter(this::hidesMore).findFirst();
  }

  void apply(SourceTable table, ColumnDecisions next) {
    applied = new DecidedTable(table, next);
    List<ColumnDecision> held = rules.policy().decideAgain(next).heldBack();
    if (!reported.containsAll(held)) {
      LOG.warn("{}", HeldBackAdvice.columns(rules.policy(), held).problem());
    }
    reported = held;
  }

  /** For a copy to start from, once a decoder has gone where the writer cannot follow. */
  DecidedTable reachedBy(TableDecoder decoder) {
    SourceTable table = decoder.table();
    if (table.equals(applied.table())) {
      return applied;
    }
    return new DecidedTable(table, tracker.carryOver(applied, decoder));
  }

  /** A composite type can gain an attribute with no sign in the log, so each commit asks. */
  void requireSameRowTypes(TableDecoder decoder) {
    if (tracker.hasComposites()
        && withdrawnBy(tracker.afterSchemaChange(applied, decoder)).isPresent()) {
      throw TableCopy.restart("a column's type has come to hold a table's row");
    }
  }

  private boolean hidesMore(ColumnDecision column) {
    return decisions()
        .find(column.id())
        .orElseThrow()
        .treatment()
        .showsMoreThan(column.treatment());
  }
}
