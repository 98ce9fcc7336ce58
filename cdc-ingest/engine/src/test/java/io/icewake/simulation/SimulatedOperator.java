package io.icewake.simulation;

import io.icewake.config.Settings;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import java.time.Clock;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Catalog;

/** Asks for {@code resync} and {@code compact} as those commands do, through the state table. */
final class SimulatedOperator {
  private final StateTable table;
  private final Settings settings;
  private final Clock clock;
  private final Trace trace;
  private int made;

  SimulatedOperator(Catalog catalog, Settings settings, Clock clock, Trace trace) {
    this.table = new StateTable(catalog, settings.name());
    this.settings = settings;
    this.clock = clock;
    this.trace = trace;
  }

  void askAnything(PipelineState state, SeededRandom random) {
    if (!state.tables().isEmpty()) {
      ask(
          random.chance(0.35) ? AdminRequest.Kind.RESYNC : AdminRequest.Kind.COMPACT,
          random.chance(0.3) ? List.of() : List.of(random.pick(state.tables()).source()));
    }
  }

  boolean isAnswered(PipelineState state) {
    return state.requests().stream().allMatch(one -> one.progress() == AdminRequest.Progress.DONE);
  }

  void ask(AdminRequest.Kind kind, List<TableName> tables) {
    trace.note(
        kind == AdminRequest.Kind.RESYNC ? CoverageGoal.RESYNC : CoverageGoal.COMPACT, tables);
    AdminRequest request =
        new AdminRequest(
            "r" + ++made,
            kind,
            tables,
            TableRules.digest(settings),
            clock.instant(),
            AdminRequest.Progress.WAITING,
            List.of());
    table.update(
        state ->
            state.withRequests(
                Stream.concat(state.requests().stream(), Stream.of(request)).toList()));
  }
}
