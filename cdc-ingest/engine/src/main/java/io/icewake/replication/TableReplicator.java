package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.Problem;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.state.TableCheckpoint.Published;
import io.icewake.state.TableCounters;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableWriter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One source table and its phase. Only the tasks of its {@link ReplicatorHandle} use it. */
public final class TableReplicator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(TableReplicator.class);

  private final PipelineSession session;
  private final TableRules rules;
  private final TableMetrics metrics;
  private final TableRetry retry;
  private final ReplicationState state;
  private final EventRoute route;
  private final EventFilter events;
  private final InterimCopies interims;
  private long estimatedRows;
  private boolean inherited;

  /** Whether the last schema poll found the table under the id that its events have. */
  private boolean inSource;

  /** Names a copy that was interrupted or put off, while the table streams again to reach it. */
  private @Nullable String wantedCopy;

  TableReplicator(
      PipelineSession session,
      TableRules rules,
      @Nullable TableCheckpoint stored,
      ToLongFunction<String> subscribe) {
    this.session = session;
    this.rules = rules;
    retry = new TableRetry(session, rules, stored == null ? null : stored.failing());
    metrics =
        new TableMetrics(
            rules.name(),
            stored == null ? TableCounters.NONE : stored.figures(),
            session.clock().instant());
    state = new ReplicationState(rules, stored);
    interims = new InterimCopies(session.clock(), state, metrics);
    route = new EventRoute(session, rules, metrics, this::handle);
    events = new EventFilter(this, subscribe);
  }

  /** Takes the table up where a checkpoint left it. If it cannot be, it waits for a new copy. */
  void resume(TableCheckpoint stored, LogPosition log) {
    KeptRows.restore(session, stored.partialCopy(), log).ifPresent(route::restore);
    String through = stored.published() == null ? null : stored.published().through();
    if (through != null && session.source().position(through).isBefore(log)) {
      LOG.warn("The source no longer has the log held for {}, which is copied again.", name());
      return;
    }
    try {
      if (through != null || stored.nextCopy() != null) {
        TableWriter writer = session.openToResume(rules, retry.startTimeout());
        ResumePoint.find(session, rules, stored, writer, log).ifPresent(this::take);
      }
      if (stored.failing() != null) {
        route.withApplier(live -> session.probe(rules, retry.startTimeout()));
      }
    } catch (CopyNeededException e) {
      LOG.info("{} will be copied again: {}", name(), e.getMessage());
    } catch (RuntimeException e) {
      if (through != null) {
        state.streaming(requireNonNull(stored.published()));
        wantedCopy = stored.nextCopy();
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

  /** What the log calls the table. */
  public String sourceId() {
    return route.sourceId();
  }

  /** Whether it has failed so often that it is reported as suspended. It is still tried again. */
  boolean isStalled() {
    return retry.isStalled();
  }

  /** Whether it streams, and has applied every event so far. */
  public boolean isFollowing() {
    return phase() == Phase.STREAMING && route.currentApplier() != null;
  }

  /** Takes a description that the log has caught up with. */
  public void reconcile(SourceTable polled) {
    route.withApplier(live -> live.reconcile(polled));
  }

  /**
   * Hears what the source has under the table's name, ahead of the log.
   *
   * @param approval what the next copy may take for approved
   * @param rows the source's estimate
   */
  public void discovered(@Nullable SourceTable table, @Nullable TableApproval approval, long rows) {
    route.approve(approval, table);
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
    boolean nearCap = logBytes.orElse(0) > cap.orElse(Long.MAX_VALUE) / 2;
    if (route.offeredCopy() == null
        && route
            .kept()
            .filter(
                rows ->
                    nearCap
                        || isStalled()
                        || rows.isOlderThan(session.settings().retry().holdLogFor()))
            .isPresent()) {
      route.dropKept();
    }
    boolean exceeded = retry.exceedsLimit(logBytes, cap, route.hasLostEvents());
    if (exceeded && phase() == Phase.STREAMING && route.isIdle()) {
      LOG.warn("The source's log is held no longer for {}, which will be copied again.", name());
      releaseLog();
      state.copying(null);
    }
  }

  /** Starts a new copy. A table that keeps its past keeps its place in the log meanwhile. */
  public void copyAgain(String id, @Nullable String why) {
    boolean keepsPast = id.equals(route.sourceId()) && rules.keepsPast();
    if (!keepsPast || heldLogPosition().isEmpty() || isFollowing()) {
      startCopy(id, why, keepsPast);
    } else if ((phase() == Phase.STREAMING || route.copiesSlices())
        && !CopyPlan.isWhole(wantedCopy)) {
      wantedCopy = CopyPlan.newName(false);
    }
    retry.hurry();
  }

  /**
   * Begins a copy that the user has just asked for, with none of the rows that are read already.
   */
  public void resync(String id) {
    expectResync();
    copyAgain(id, null);
    if (route.offeredCopy() == null) {
      route.dropKept();
    }
  }

  /** Makes the next copy one that the user asked for, which chooses the columns' types afresh. */
  public void expectResync() {
    route.expectResync();
    interims.expectCopy();
  }

  /** Works off a backlog, or moves a copy on, a part at a time. Call it between transactions. */
  void catchUp(LogPosition log) {
    try {
      route.reopen(retry, this::checkpoint, log).ifPresent(this::take);
      if (phase() == Phase.COPYING && retry.isDue()) {
        route.offerCopy(log, retry).ifPresent(interims::watch);
      }
      TableCopy offered = route.offeredCopy();
      if (offered != null && !offered.isPrepared()) {
        retry.beginAttempt();
      }
      route.catchUp(log);
    } catch (RuntimeException e) {
      handle(e);
    }
  }

  /**
   * Commits the table's changes up to a barrier.
   *
   * @param asOf the barrier has all that the source had committed by then
   */
  void commit(LogPosition barrier, Instant asOf) {
    route.withApplier(
        live -> {
          Instant start = session.clock().instant();
          state.committed(live.commit(barrier), live.copy(), barrier);
          metrics.committed(live, route.hasCopyToPublish(), start, session.clock().instant());
          reachedBarrier(asOf);
        });
  }

  /** Notes that a barrier found no changes. */
  void passUnchanged(LogPosition barrier, Instant asOf) {
    if (isFollowing() && !route.isAhead()) {
      state.unchangedThrough(barrier);
      metrics.idle(session.clock().instant());
      reachedBarrier(asOf);
    } else if (phase() == Phase.ENDED || phase() == Phase.LEFT_OUT) {
      metrics.currentAsOf(asOf);
    }
  }

  /** The position after which the table needs the log if the process dies now, if it needs it. */
  Optional<LogPosition> heldLogPosition() {
    return state.published().map(Published::through).map(session.source()::position);
  }

  /** Lends the writer of a streaming table, for work that publishes none of its changes. */
  void withWriter(Consumer<TableWriter> work) {
    if (isFollowing()) {
      route.withApplier(
          live -> {
            work.accept(live.writer());
            state.maintained(live.writer().stamp().orElseThrow().snapshotId());
            metrics.read(live);
          });
    }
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
    stop(harmless ? Phase.LEFT_OUT : Phase.SUSPENDED, finding.problem(), false);
    if (finding.awaitsAccess()) {
      state.awaitAccess();
    }
  }

  /** Stops a table that the source no longer has. With no rows, it leaves the checkpoint too. */
  public void end() {
    if (state.published().isPresent()) {
      String cause = "The source no longer has this table. Its last rows are kept.";
      stop(Phase.ENDED, new Problem(StandardErrorCode.TABLE_DROPPED, cause, ""), false);
    } else {
      releaseLog();
      route.dropKept();
      retry.forget();
      state.forget();
    }
  }

  /** Its last known commit. */
  public Optional<Published> published() {
    return state.published();
  }

  /** Whether it has yet to apply some of the events that it has been given. */
  boolean isLagging() {
    return (phase() == Phase.COPYING || phase() == Phase.STREAMING)
        && route.currentApplier() == null;
  }

  @Override
  public void close() {
    route.close();
    route.dropKept();
  }

  InterimCopies interims() {
    return interims;
  }

  public EventFilter events() {
    return events;
  }

  TableRetry retry() {
    return retry;
  }

  ReplicationState state() {
    return state;
  }

  /** Whether the table could not be opened for a copy that it has yet to begin. */
  boolean isWaitingToCopy() {
    return wantedCopy != null && route.isIdle();
  }

  void handle(RuntimeException failure) {
    FailurePolicy.handle(this, rules.mode(), failure);
  }

  /** Starts a copy of the same source table, which follows the changes so far if it can. */
  void copyAfterChanges(@Nullable String why) {
    startCopy(sourceId(), why, rules.keepsPast() && inSource);
  }

  EventRoute route() {
    return route;
  }

  TableCheckpoint checkpoint() {
    TableCopy copy = route.copy();
    return state.checkpoint(
        route.sourceId(),
        nextCopy(),
        route.kept().map(KeptRows::partial).orElse(null),
        retry,
        copy == null ? metrics.figures(0, 0) : copy.figures(metrics, estimatedRows));
  }

  private void take(ResumePoint found) {
    state.streaming(found.published());
    wantedCopy = found.wantedCopy();
    metrics.read(found.applier());
    route.follow(found.applier(), retry.isRecent());
  }

  private void reachedBarrier(Instant asOf) {
    interims.forget();
    metrics.currentAsOf(asOf);
    if (wantedCopy == null || !inSource) {
      retry.succeeded();
    }
    route.reachedBarrier(retry.isRecent());
  }

  /**
   * A history carries on past a change that the log lacks, until a copy can make up for it. Any
   * table does so past a change of its partitions, but only a history commits meanwhile.
   */
  void startWantedCopy() {
    ChangeApplier applier = route.currentApplier();
    String why = applier == null ? null : applier.copyWanted();
    String outdated = route.outdatedSlices();
    boolean ready = inSource && isFollowing();
    boolean stands = outdated != null && rules.mode() != TableMode.HISTORY;
    if ((ready && (CopyPlan.isWhole(wantedCopy) || why != null))
        || (stands && (!inSource || CopyPlan.isWhole(wantedCopy)))) {
      copyAfterChanges(why);
    } else if (stands || (ready && (wantedCopy != null || outdated != null))) {
      route.copyAfterChanges(true);
      wantedCopy = null;
      state.copyingSlices(outdated);
    }
  }

  /** Gives up a copy of some slices for one of the whole table. */
  void copyWholeInstead() {
    wantedCopy = CopyPlan.newName(false);
    startOver();
  }

  /** A window for the audit, if the table follows the log. */
  public Optional<SliceWindow> openWindow() {
    ChangeApplier applier = isFollowing() && !route.isAhead() ? route.currentApplier() : null;
    return Optional.ofNullable(applier)
        .filter(live -> !live.hasGap())
        .map(ChangeApplier::openWindow);
  }

  /** Does work with an open window. Empty if that has lapsed, or the table has failed. */
  public <T> Optional<T> through(SliceWindow window, Supplier<T> work) {
    List<T> result = new ArrayList<>();
    if (window.isOpen() && isFollowing()) {
      route.withApplier(live -> session.rewrites().during(name(), () -> result.add(work.get())));
    }
    return result.stream().findFirst();
  }

  private @Nullable String nextCopy() {
    TableCopy copy = route.copy();
    return copy == null || CopyPlan.isWhole(wantedCopy) ? wantedCopy : copy.plan().name();
  }

  private boolean isHoldingLog() {
    return phase() == Phase.COPYING && heldLogPosition().isPresent();
  }

  /** With {@code keepChanges}, a streaming table takes all changes before the snapshot first. */
  void startCopy(String id, @Nullable String why, boolean keepChanges) {
    if (keepChanges && phase() == Phase.STREAMING && route.hasApplier()) {
      route.copyAfterChanges(false);
    } else {
      releaseLog();
      route.copyAnew(id);
    }
    wantedCopy = null;
    state.copying(why);
  }

  void stop(Phase next, Problem why, boolean untilResync) {
    state.stopped(next, why, untilResync);
    releaseLog();
    route.dropKept();
    retry.forget();
  }

  private void releaseLog() {
    route.close();
    wantedCopy = null;
    state.releaseLog();
  }

  /** Drops all that is not committed. The next attempt starts from the last commit or a copy. */
  void startOver() {
    if (heldLogPosition().isPresent()) {
      wantedCopy = nextCopy();
      state.streaming(state.published().orElseThrow());
      route.rewind();
    } else {
      route.close();
      state.copyingStill();
    }
  }
}
