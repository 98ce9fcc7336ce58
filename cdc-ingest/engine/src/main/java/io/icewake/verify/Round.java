package io.icewake.verify;

import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.source.View;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableState;
import io.icewake.writer.TableStateException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.iceberg.catalog.Catalog;

/**
 * One attempt to compare some tables, all at the position of one view.
 *
 * <p>The order matters. The log is held first, since the daemon lets it go only up to a stored
 * checkpoint; then the mirrors are loaded, so the held log reaches back to each; then the view is
 * opened, so it is later than each.
 */
final class Round {
  private final Settings settings;
  private final Catalog catalog;
  private final Source source;
  private final Verifier.Limits limits;
  private final Map<TableName, TableReport> reports = new HashMap<>();
  private final List<TableName> worthRetrying = new ArrayList<>();

  Round(Settings settings, Catalog catalog, Source source, Verifier.Limits limits) {
    this.settings = settings;
    this.catalog = catalog;
    this.source = source;
    this.limits = limits;
  }

  /** Gives a report for each of these tables, which the checkpoint lists. */
  Map<TableName, TableReport> run(List<TableName> tables) {
    List<Baseline> baselines = new ArrayList<>();
    try (Source.SideLog held = source.holdLog()) {
      PipelineState state = new StateTable(catalog, settings.name()).read();
      Optional.ofNullable(state.sourceMemory()).ifPresent(source::recall);
      for (TableName table : tables) {
        attempt(table, () -> baselines.add(load(state, table)));
      }
      if (!baselines.isEmpty()) {
        compare(held, baselines);
      }
    }
    return reports;
  }

  /** The tables for which another round may do better. */
  List<TableName> worthRetrying() {
    return worthRetrying;
  }

  private Baseline load(PipelineState state, TableName table) {
    TableState line =
        state
            .table(table)
            .filter(found -> found.phase() == TableState.Phase.STREAMING)
            .orElseThrow(() -> new NotComparable("It has just stopped following the log."));
    Baseline baseline = Baseline.load(settings, catalog, source, line);
    if (!source.continues(baseline.position())) {
      throw NotComparable.untilCopied("its position is not in this server's past");
    }
    return baseline;
  }

  private void compare(Source.SideLog held, List<Baseline> baselines) {
    try (View view = openView();
        ChangesInFlight changes = new ChangesInFlight(source)) {
      CascadesInFlight cascades = changes.read(held, baselines, view.position());
      for (Baseline baseline : baselines) {
        TableComparison comparison = new TableComparison(baseline, source, limits);
        attempt(
            baseline.name(),
            () ->
                reports.put(
                    baseline.name(),
                    requireSettled(
                        comparison.run(view, changes.of(baseline)),
                        cascades.mayHaveReached(baseline.name()))));
      }
    }
  }

  /** What a foreign key has changed is in no event, so until it is committed it would differ. */
  private static TableReport requireSettled(TableReport report, boolean cascadeInFlight) {
    if (cascadeInFlight && report.outcome() == Outcome.DIFFERENT) {
      throw new ScanException(
          "A foreign key's action has yet to reach the mirror. Verify it again once `icewake run` has caught up.",
          true);
    }
    return report;
  }

  private void attempt(TableName table, Runnable work) {
    try {
      work.run();
    } catch (NotComparable e) {
      giveUp(table, e.outcome(), e);
    } catch (ScanException e) {
      giveUp(table, Outcome.NOT_COMPARED, e);
      if (e.isTemporary()) {
        worthRetrying.add(table);
      }
    } catch (TableStateException e) {
      giveUp(table, Outcome.NOT_COMPARED, e);
    }
  }

  private void giveUp(TableName table, Outcome outcome, RuntimeException cause) {
    reports.put(
        table,
        TableReport.withoutRows(table, outcome, List.of(String.valueOf(cause.getMessage()))));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a view that comes too late.
  private View openView() {
    CompletableFuture<View> view =
        CompletableFuture.supplyAsync(
            source::openView,
            work -> {
              Thread thread = new Thread(work, "icewake-verify-view");
              thread.setDaemon(true);
              thread.start();
            });
    try {
      return view.get(limits.patience().toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    } catch (TimeoutException e) {
      view.thenAccept(View::close);
      throw new OutageException(
          ("Could not compare: the source gave no view within %d s. A view waits for every"
                  + " transaction that is writing. End the oldest, or raise --wait.")
              .formatted(limits.patience().toSeconds()));
    } catch (InterruptedException e) {
      view.thenAccept(View::close);
      Thread.currentThread().interrupt();
      throw new OutageException("The comparison was interrupted.", e);
    }
  }
}
