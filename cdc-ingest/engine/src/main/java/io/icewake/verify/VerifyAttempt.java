package io.icewake.verify;

import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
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
final class VerifyAttempt {
  private final Settings settings;
  private final Catalog catalog;
  private final Source source;
  private final Verifier.Limits limits;
  private final Map<TableName, TableReport> reports = new HashMap<>();
  private final List<TableName> worthRetrying = new ArrayList<>();

  VerifyAttempt(Settings settings, Catalog catalog, Source source, Verifier.Limits limits) {
    this.settings = settings;
    this.catalog = catalog;
    this.source = source;
    this.limits = limits;
  }

  /** Gives a report for each of these tables, which the checkpoint lists. */
  Map<TableName, TableReport> run(List<TableName> tables) {
    List<MirrorBaseline> baselines = new ArrayList<>();
    try (Source.RetainedLog held = source.holdLog()) {
      PipelineState state = new StateTable(catalog, settings.name()).read();
      Optional.ofNullable(state.sourceMemory()).ifPresent(source::restoreSchemaHistory);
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

  private MirrorBaseline load(PipelineState state, TableName table) {
    TableCheckpoint line =
        state
            .table(table)
            .filter(found -> found.phase() == TableCheckpoint.Phase.STREAMING)
            .orElseThrow(
                () -> new NotComparableException("It has just stopped following the log."));
    MirrorBaseline baseline = MirrorBaseline.load(settings, catalog, source, line);
    if (!source.continues(baseline.position())) {
      throw NotComparableException.untilCopied("its position is not in this server's past");
    }
    return baseline;
  }

  private void compare(Source.RetainedLog held, List<MirrorBaseline> baselines) {
    try (SourceSnapshot snapshot = openView();
        ChangesInFlight changes = new ChangesInFlight(source)) {
      CascadesInFlight cascades = changes.read(held, baselines, snapshot.position());
      for (MirrorBaseline baseline : baselines) {
        TableComparison comparison = new TableComparison(baseline, source, limits);
        attempt(
            baseline.name(),
            () ->
                reports.put(
                    baseline.name(),
                    requireSettled(
                        comparison.run(snapshot, changes.of(baseline)),
                        cascades.mayHaveReached(baseline.name()))));
      }
    }
  }

  /** What a foreign key has changed is in no event, so until it is committed it would differ. */
  private static TableReport requireSettled(TableReport report, boolean cascadeInFlight) {
    if (cascadeInFlight && report.outcome() == VerifyOutcome.DIFFERENT) {
      throw new ScanException(
          "A foreign key's action has yet to reach the mirror. Verify it again once `icewake run` has caught up.",
          true);
    }
    return report;
  }

  private void attempt(TableName table, Runnable work) {
    try {
      work.run();
    } catch (NotComparableException e) {
      giveUp(table, e.outcome(), e);
    } catch (ScanException e) {
      giveUp(table, VerifyOutcome.NOT_COMPARED, e);
      if (e.isTemporary()) {
        worthRetrying.add(table);
      }
    } catch (TableStateException e) {
      giveUp(table, VerifyOutcome.NOT_COMPARED, e);
    }
  }

  private void giveUp(TableName table, VerifyOutcome outcome, RuntimeException cause) {
    reports.put(
        table,
        TableReport.withoutRows(table, outcome, List.of(String.valueOf(cause.getMessage()))));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a view that comes too late.
  private SourceSnapshot openView() {
    CompletableFuture<SourceSnapshot> view =
        CompletableFuture.supplyAsync(
            source::openSnapshot,
            work -> {
              Thread thread = new Thread(work, "icewake-verify-view");
              thread.setDaemon(true);
              thread.start();
            });
    try {
      return view.get(limits.snapshotWait().toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    } catch (TimeoutException e) {
      view.thenAccept(SourceSnapshot::close);
      throw new OutageException(
          ("Could not compare: the source gave no view within %d s. A view waits for every"
                  + " transaction that is writing. End the oldest, or raise --wait.")
              .formatted(limits.snapshotWait().toSeconds()));
    } catch (InterruptedException e) {
      view.thenAccept(SourceSnapshot::close);
      Thread.currentThread().interrupt();
      throw new OutageException("The comparison was interrupted.", e);
    }
  }
}
