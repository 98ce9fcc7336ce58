package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.HeldBackException;
import io.icewake.rows.TableRules;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.state.TableCheckpoint.Published;
import io.icewake.state.TableCounters;
import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One source table and its phase. A table's own trouble ends here, in a new copy, another attempt
 * or a suspension; only failures of shared services get out. The pipeline's thread owns it.
 */
public final class TableReplicator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(TableReplicator.class);

  private final PipelineSession session;
  private final TableRules rules;
  private final TableMetrics metrics;
  private final TableRetry retry;
  private final ReplicationState state;
  private final EventRoute route;
  private final InterimCopies interims;
  private long estimatedRows;
  private boolean inherited;

  /** Whether the last survey found the table under the id that its events have. */
  private boolean inSource;

  /** Names a copy that was interrupted or put off, while the table streams again to reach it. */
  private @Nullable String wantedCopy;

  public TableReplicator(
      PipelineSession session, TableRules rules, @Nullable TableCheckpoint line) {
    this.session = session;
    this.rules = rules;
    retry = new TableRetry(session, rules, line == null ? null : line.failing());
    metrics =
        new TableMetrics(
            rules.name(),
            line == null ? TableCounters.NONE : line.figures(),
            session.clock().instant());
    state = new ReplicationState(rules, line);
    interims = new InterimCopies(session.clock(), state, metrics);
    route = new EventRoute(session, rules, metrics, this::handle);
  }

  /** Takes the table up where a checkpoint left it. If it cannot be, it waits for a new copy. */
  public void resume(TableCheckpoint line, LogPosition log) {
    route.reuse(line.partialCopy());
    String through = line.published() == null ? null : line.published().through();
    if (through != null && session.source().position(through).isBefore(log)) {
      LOG.warn("The source no longer has the log held for {}, which is copied again.", name());
      return;
    }
    try {
      if (through != null || line.nextCopy() != null) {
        TableWriter writer = session.openWriter(rules, retry.startTimeout());
        ResumePoint.find(session, rules, line, writer).ifPresent(this::take);
      }
      if (line.failing() != null) {
        route.withApplier(live -> session.probe(rules, retry.startTimeout()));
      }
    } catch (CopyNeededException e) {
      LOG.info("{} will be copied again: {}", name(), e.getMessage());
    } catch (RuntimeException e) {
      if (through != null) {
        state.streaming(requireNonNull(line.published()));
        wantedCopy = line.nextCopy();
      }
      handle(e);
    }
    route.skipThrough(heldLogPosition().filter(log::isBefore).orElse(null));
  }

  public TableName name() {
    return rules.name();
  }

  public TableIdentifier identifier() {
    return rules.identifier();
  }

  /** What is being done for the table, or tried while it {@link #isStalled}. */
  public Phase phase() {
    return state.phase();
  }

  public boolean needsResync() {
    return state.needsResync();
  }

  /** Where the table's events go. */
  public EventRoute events() {
    return route;
  }

  /** Whether it has failed so often that it is reported as suspended. It is still tried again. */
  public boolean isStalled() {
    return retry.isStalled();
  }

  /** Whether it is expected back at once after a failure, or has come back since the last call. */
  public boolean takeUnsettled() {
    return retry.takeUnsettled() || (phase() == Phase.STREAMING && !isFollowing() && !isStalled());
  }

  /** Whether it streams, and has applied every event so far. */
  public boolean isFollowing() {
    return phase() == Phase.STREAMING && route.currentApplier() != null;
  }

  /** Whether its next attempt needs events that only a new start of the pipeline can read. */
  public boolean needsLogAgain() {
    return phase() == Phase.STREAMING && route.hasLostEvents() && retry.isDue();
  }

  /** Takes a description that the log has caught up with. */
  public void reconcile(SourceTable surveyed) {
    route.withApplier(live -> live.reconcile(surveyed));
    startWantedCopy();
  }

  /**
   * Hears what the source has under the table's name, ahead of the log.
   *
   * @param rows the source's estimate
   */
  public void discovered(@Nullable SourceTable table, long rows) {
    estimatedRows = rows;
    if (table != null && phase() == Phase.STREAMING) {
      route.assumeSourceId(table.id());
    }
    inSource = table != null && table.id().equals(route.sourceId());
    if (!inSource && isHoldingLog()) {
      // It streams again, and so takes its last changes before it stops.
      startOver();
    }
    startWantedCopy();
  }

  /** Frees the log that is held for a failing table, once that is more than the settings allow. */
  public void limitHeldLog(OptionalLong logBytes, OptionalLong cap) {
    boolean exceeded = retry.exceedsLimit(logBytes, cap, route.hasLostEvents());
    if (exceeded && phase() == Phase.STREAMING && route.isIdle()) {
      LOG.warn("The source's log is held no longer for {}, which will be copied again.", name());
      releaseLog();
      state.copying(null);
    }
  }

  /** Starts a new copy. A table that keeps its past keeps its place in the log meanwhile. */
  public void copyAgain(String id, @Nullable String why) {
    boolean keepsPast = id.equals(route.sourceId()) && rules.mode() != TableMode.MIRROR;
    if (!keepsPast || heldLogPosition().isEmpty() || isFollowing()) {
      startCopy(id, why, keepsPast);
    } else if (phase() == Phase.STREAMING && wantedCopy == null) {
      wantedCopy = UUID.randomUUID().toString();
    }
    retry.hurry();
  }

  /** Works off a backlog, or finishes a copy, a part at a time. Call it between transactions. */
  public void catchUp(LogPosition log, int limit) {
    try {
      route.reopen(retry, () -> checkpoint(List.of()), log).ifPresent(this::take);
      route.catchUp(log, limit);
    } catch (RuntimeException e) {
      handle(e);
    }
    startWantedCopy();
  }

  /**
   * Commits the table's changes up to a cut. Tables may do this at once on different threads.
   *
   * @param asOf the cut has all that the source had committed by then
   */
  public void commit(LogPosition cut, Instant asOf) {
    route.withApplier(
        live -> {
          Instant start = session.clock().instant();
          state.committed(live.commit(cut), live.copy(), cut);
          metrics.committed(live, route.hasCopyToPublish(), start, session.clock().instant());
          reachedBarrier(asOf);
        });
  }

  /** Notes that a cut found no changes. */
  public void passBarrier(LogPosition cut, Instant asOf) {
    if (isFollowing() && !route.isAhead()) {
      state.unchangedThrough(cut);
      metrics.idle(session.clock().instant());
      reachedBarrier(asOf);
    } else if (phase() == Phase.ENDED || phase() == Phase.LEFT_OUT) {
      metrics.currentAsOf(asOf);
    }
  }

  /** The position after which the table needs the log if the process dies now, if it needs it. */
  public Optional<LogPosition> heldLogPosition() {
    return state.published().map(Published::through).map(session.source()::position);
  }

  /** Lends the writer of a streaming table, for work that publishes none of its changes. */
  public void withWriter(Consumer<TableWriter> work) {
    if (isFollowing()) {
      route.withApplier(
          live -> {
            work.accept(live.writer());
            state.maintained(live.writer().stamp().orElseThrow().snapshotId());
            metrics.read(live);
          });
    }
  }

  /** Stops a table until {@code resync}, or until the next start if nothing was ever published. */
  public void suspend(String cause) {
    stop(Phase.SUSPENDED, "%s Then run `icewake resync %s`.".formatted(cause, name()), true);
  }

  /** Hears that readers still have rows of it from earlier settings, as of this time. */
  public void inherit(Instant asOf) {
    inherited = true;
    metrics.staleSince(asOf);
  }

  /** Stops a table that the source cannot give at present. It is copied anew once it can. */
  public void leaveOut(Finding finding) {
    boolean harmless =
        state.published().isEmpty() && !inherited && finding.severity() != Finding.Severity.ERROR;
    stop(harmless ? Phase.LEFT_OUT : Phase.SUSPENDED, finding.advice(), false);
    if (finding.awaitsAccess()) {
      state.awaitAccess();
    }
  }

  public void end() {
    stop(Phase.ENDED, "The source no longer has this table. Its last rows are kept.", false);
  }

  /** What the column policy has last decided, as far as a restart should know it. */
  public Optional<DecidedTable> decided() {
    return state.unapproved().or(route::decided);
  }

  /** Names the copy that the Iceberg table's rows descend from, if it has any. */
  public Optional<String> publishedCopy() {
    return state.published().map(Published::copy);
  }

  public TableCheckpoint checkpoint(List<String> warnings) {
    TableCopy copy = route.copy();
    return state.checkpoint(
        copy != null ? copy.name() : wantedCopy,
        route.partialCopy(),
        retry,
        copy == null ? metrics.figures(0, 0) : copy.figures(metrics, estimatedRows),
        warnings);
  }

  @Override
  public void close() {
    route.close();
  }

  InterimCopies interims() {
    return interims;
  }

  Optional<TableCopy> takeWaitingCopy() {
    return phase() == Phase.COPYING && retry.isDue() ? route.takeCopy(retry) : Optional.empty();
  }

  private void take(ResumePoint found) {
    state.streaming(found.published());
    wantedCopy = found.wantedCopy();
    metrics.read(found.applier());
    route.follow(found.applier(), retry.isRecent());
  }

  private void reachedBarrier(Instant asOf) {
    metrics.currentAsOf(asOf);
    if (wantedCopy == null || !inSource) {
      retry.succeeded();
    }
    route.reachedBarrier(retry.isRecent());
  }

  /** A history carries on past a change that the log lacks, until a copy can make up for it. */
  private void startWantedCopy() {
    ChangeApplier applier = route.currentApplier();
    String why = applier == null ? null : applier.copyWanted();
    if (inSource && isFollowing() && (wantedCopy != null || why != null)) {
      startCopy(route.sourceId(), why, rules.mode() != TableMode.MIRROR);
    }
  }

  private boolean isHoldingLog() {
    return phase() == Phase.COPYING && heldLogPosition().isPresent();
  }

  /** With {@code keepChanges}, a streaming table takes all changes before the view first. */
  private void startCopy(String id, @Nullable String why, boolean keepChanges) {
    if (keepChanges && phase() == Phase.STREAMING && route.hasApplier()) {
      route.copyAfterChanges();
    } else {
      releaseLog();
      route.copyAnew(id);
    }
    wantedCopy = null;
    state.copying(why);
  }

  private void stop(Phase next, String why, boolean untilResync) {
    state.stopped(next, why, untilResync);
    releaseLog();
    retry.forget();
  }

  private void releaseLog() {
    route.close();
    wantedCopy = null;
    state.releaseLog();
  }

  /** Drops all that is not committed. The next attempt starts from the last commit or a copy. */
  private void startOver() {
    if (heldLogPosition().isPresent()) {
      TableCopy copy = route.copy();
      wantedCopy = copy == null ? wantedCopy : copy.name();
      state.streaming(state.published().orElseThrow());
      route.rewind();
    } else {
      route.close();
      state.copyingStill();
    }
  }

  private void handle(RuntimeException failure) {
    String message = String.valueOf(failure.getMessage());
    if (failure instanceof CopyNeededException) {
      startCopy(route.sourceId(), message, rules.mode() != TableMode.MIRROR && inSource);
    } else if (failure instanceof HeldBackException held) {
      leaveOut(held.finding());
      state.awaitApproval(held.decided());
    } else if (failure instanceof DuplicateKeyException && rules.mode() == TableMode.HISTORY) {
      suspend(message);
    } else if (failure instanceof DuplicateKeyException) {
      // The two rows may have shared their key only for a moment. If not, the copy is refused.
      startCopy(route.sourceId(), "two of its rows may have the same key", false);
    } else if (failure instanceof TableStateException
        && rules.mode() == TableMode.SOFT_DELETE
        && route.hasChangesBeforeCopy()) {
      startCopy(route.sourceId(), "its last changes do not fit its rows", false);
    } else if (failure instanceof TableStateException && wantedCopy != null && route.isIdle()) {
      // The table that the log was held for cannot be opened, and the copy may not need it.
      startCopy(route.sourceId(), null, false);
    } else if (failure instanceof ScanException scan && scan.isTemporary()) {
      LOG.info("The copy of {} must start again: {}", name(), message);
      startOver();
      retry.postpone();
    } else if (failure instanceof ScanException || failure instanceof TableStateException) {
      suspend(message.endsWith(".") ? message : message + ".");
    } else if (failure instanceof OutageException
        || failure instanceof SetupException
        || failure instanceof StaleWriterException) {
      throw failure;
    } else {
      startOver();
      retry.failed(session.describe(failure));
    }
  }
}
