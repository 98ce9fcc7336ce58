package io.icewake.simulation;

import io.icewake.config.Settings;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.Request;
import io.icewake.state.StateTable;
import java.time.Clock;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Catalog;

/** Asks for {@code resync} and {@code compact} as those commands do, through the state table. */
final class Operator {
  private final StateTable table;
  private final Settings settings;
  private final Clock clock;
  private final Journal journal;
  private int made;

  Operator(Catalog catalog, Settings settings, Clock clock, Journal journal) {
    this.table = new StateTable(catalog, settings.name());
    this.settings = settings;
    this.clock = clock;
    this.journal = journal;
  }

  void askAnything(PipelineState state, Dice dice) {
    if (!state.tables().isEmpty()) {
      ask(
          dice.chance(0.35) ? Request.Kind.RESYNC : Request.Kind.COMPACT,
          dice.chance(0.3) ? List.of() : List.of(dice.pick(state.tables()).source()));
    }
  }

  boolean isAnswered(PipelineState state) {
    return state.requests().stream().allMatch(one -> one.progress() == Request.Progress.DONE);
  }

  void ask(Request.Kind kind, List<TableName> tables) {
    journal.note(kind == Request.Kind.RESYNC ? Milestone.RESYNC : Milestone.COMPACT, tables);
    Request request =
        new Request(
            "r" + ++made,
            kind,
            tables,
            TableRules.digest(settings),
            clock.instant(),
            Request.Progress.WAITING,
            List.of());
    table.update(
        state ->
            state.withRequests(
                Stream.concat(state.requests().stream(), Stream.of(request)).toList()));
  }
}
