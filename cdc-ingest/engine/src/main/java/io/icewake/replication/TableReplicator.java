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
import io.icewake.writer.TableWriter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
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
  private final CopyController copies;
  private long estimatedRows;
  private boolean inherited;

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
    copies = new CopyController(this, rules);
  }

  /** Takes the table up where a checkpoint left it. If it cannot be, it waits for a new copy. */
  void resume(TableCheckpoint stored, LogPosition log) {
    route.kept().restore(stored, log).ifPresent(route::assumeSourceId);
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
        copies.want(stored.nextCopy());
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
    route.columnHistory().approve(approval, table);
    estimatedRows = rows;
    if (table != null && phase() == Phase.STREAMING) {
      route.assumeSourceId(table.id());
    }
    copies.discovered(table != null && table.id().equals(route.sourceId()));
  }

  public CopyController copies() {
    return copies;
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
      copies.abandon();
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
    route.kept().clear();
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

  void handle(RuntimeException failure) {
    FailurePolicy.handle(this, rules.mode(), failure);
  }

  EventRoute route() {
    return route;
  }

  TableCheckpoint checkpoint() {
    TableCopy copy = route.copy();
    return state.checkpoint(
        route.sourceId(),
        copies.next(),
        route.kept().partial(),
        retry,
        copy == null ? metrics.figures(0, 0) : copy.figures(metrics, estimatedRows));
  }

  private void take(ResumePoint found) {
    state.streaming(found.published());
    copies.want(found.wantedCopy());
    metrics.read(found.applier());
    route.follow(found.applier(), retry.isRecent());
  }

  private void reachedBarrier(Instant asOf) {
    interims.forget();
    metrics.currentAsOf(asOf);
    if (!copies.isOwed()) {
      retry.succeeded();
    }
    route.reachedBarrier(retry.isRecent());
  }

  /** A window for the audit, if the table follows the log. */
  public Optional<SliceWindow> openWindow() {
    ChangeApplier applier = isFollowing() && !route.isAhead() ? route.currentApplier() : null;
    return Optional.ofNullable(applier)
        .filter(live -> !live.hasGap())
        .map(ChangeApplier::openWindow);
  }

  /**
   * Does work with an open window. Empty if that has lapsed, or the table has failed.
   *
   * @param held the tables whose inboxes wait for the work
   */
  public <T> Optional<T> through(SliceWindow window, List<TableName> held, Supplier<T> work) {
    List<T> result = new ArrayList<>();
    if (window.isOpen() && isFollowing()) {
      route.withApplier(live -> rewriting(held, () -> result.add(work.get())));
    }
    return result.stream().findFirst();
  }

  private void rewriting(List<TableName> tables, Runnable work) {
    if (tables.isEmpty()) {
      work.run();
    } else {
      session
          .rewrites()
          .during(tables.get(0), () -> rewriting(tables.subList(1, tables.size()), work));
    }
  }

  void stop(Phase next, Problem why, boolean untilResync) {
    state.stopped(next, why, untilResync);
    copies.abandon();
    retry.forget();
  }
}
