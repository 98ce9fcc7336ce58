package io.icewake.pipeline;

import io.icewake.apply.Inbox;
import io.icewake.audit.AuditScheduler;
import io.icewake.catalog.CatalogSecrets;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.maintenance.MaintenanceScheduler;
import io.icewake.replication.CopyScheduler;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.ReplicatorStatus;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.Source;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineLease;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import java.time.Clock;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One unbroken run of a pipeline, driven a {@link #step} at a time by one thread. That thread reads
 * the log and fills the tables' inboxes. It waits for a table only while those are full.
 *
 * <p>Only a table's own failure is tried again in it. After any exception, close it and start
 * another, which rebuilds itself from the catalog exactly as it would after {@code kill -9}. That
 * leaves one path of recovery to get right, and every failure exercises it.
 */
public final class Pipeline implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Pipeline.class);
  private static final Duration POLL = Duration.ofMillis(25);
  private static final Duration SHORT_POLL = Duration.ofMillis(2);
  private static final Duration FULL_WAIT = Duration.ofMillis(10);
  private static final Duration TICK = Duration.ofMillis(250);
  private static final Duration SOON = Duration.ofSeconds(1);
  private static final Duration PENDING_WAIT = Duration.ofSeconds(30);
  private static final Duration CLOSE_WAIT = Duration.ofSeconds(20);

  private final PipelineSession session;
  private final TransactionGroups groups;
  private final TableRouter router;
  private final TableRegistry registry;
  private final SchemaPoller poller;
  private final CopyScheduler copies;
  private final MaintenanceScheduler maintenance;
  private final AdminRequestHandler requests;
  private final BarrierCoordinator barriers;
  private final CheckpointCoordinator checkpoints;
  private final BufferLimiter buffers;
  private final CommitScheduler commits;
  private final RereadTimer rereads;
  private final IntervalTimer ticks;
  private final IntervalTimer earlyBarriers;
  private final IntervalTimer pendingWait;
  private final IntervalTimer restartWait;
  private final ChangeStream log;
  private final Duration idlePoll;
  private final LogCursor cursor;
  private final AuditScheduler audit;
  private boolean lastBarrierWanted;

  private Pipeline(
      PipelineSession session,
      Settings written,
      PipelineLease lease,
      PipelineState state,
      StreamStart start,
      boolean once) {
    this.session = session;
    Clock clock = session.clock();
    Settings settings = session.settings();
    log = start.log();
    idlePoll = once || settings.commit().interval().toSeconds() < 5 ? POLL : POLL.multipliedBy(8);

    groups = new TransactionGroups(clock, state.groups());
    router = new TableRouter(session, groups, state);
    cursor = new LogCursor(router, start.position(), clock.instant());
    audit = new AuditScheduler(session, state.tables(), !once, router::cascadeGroups);
    registry = new TableRegistry(session, router, state);
    poller = new SchemaPoller(session, written, router, registry);
    maintenance =
        new MaintenanceScheduler(
            settings, session.workers(), clock, settings.maintenance().enabled() && !once);
    requests = new AdminRequestHandler(session, router, maintenance, poller, audit);
    barriers = new BarrierCoordinator(router, maintenance, start.position(), clock);
    checkpoints =
        new CheckpointCoordinator(
            session,
            lease,
            state,
            log,
            new CheckpointBuilder(
                session, router, registry, groups, barriers, poller, maintenance, requests, audit));
    copies = new CopyScheduler(session, checkpoints::store);
    buffers = new BufferLimiter(router, settings.commit().bufferBytes());
    commits = new CommitScheduler(clock, settings.commit().interval());
    rereads = new RereadTimer(clock);
    ticks = new IntervalTimer(clock, TICK);
    earlyBarriers = new IntervalTimer(clock, SOON);
    restartWait = new IntervalTimer(clock, PENDING_WAIT);
    pendingWait = new IntervalTimer(clock, PENDING_WAIT);
  }

  /**
   * Takes the lease and picks up at the checkpoint.
   *
   * @param settings those that the source was made with
   * @param source closed with the pipeline, or at once if it cannot start
   * @param once leaves maintenance to {@link #maintain}
   */
  public static Pipeline start(
      PipelineContext context,
      Settings settings,
      Source source,
      PipelineLease lease,
      boolean once) {
    Pipeline pipeline = null;
    try {
      PipelineState state =
          source.isClaimable() ? lease.acquire(source.claim()) : lease.acquireUnclaimed();
      if (!settings.equals(context.settings(state))) {
        throw new TablesRenamedException();
      }
      StreamStart start = StreamStart.open(source, state);
      pipeline =
          new Pipeline(context.open(source, state), context.settings(), lease, state, start, once);
      pipeline.restore(state.tables(), start.continues());
      return pipeline;
    } catch (RuntimeException e) {
      if (pipeline == null) {
        source.close();
      } else {
        pipeline.close();
      }
      throw e;
    }
  }

  /** Takes one batch from the log, and does whatever else is due. */
  public void step() {
    List<LogEvent> events = nextEvents();
    int end = events.size();
    while (end > 0 && !(events.get(end - 1) instanceof LogEvent.Commit)) {
      end--;
    }
    cursor.route(events.subList(0, end));
    if (barriers.advance()) {
      checkpoints.storeSoon();
    }
    boolean tick = ticks.fires();
    router.settle();
    for (ReplicatorHandle table : router.active()) {
      if (tick && table.inbox().isDrained()) {
        table.flush();
      }
      table.giveTurn(cursor.inTransaction() ? null : cursor.position(), tick);
    }
    if (!cursor.inTransaction()) {
      betweenTransactions();
    }
    cursor.route(events.subList(end, events.size()));
    poller.advance();
    boolean behind =
        !events.isEmpty() && cursor.logTime().plus(SOON).isBefore(session.clock().instant());
    maintenance.advance(router.all(), behind || copies.isBusy());
    copies.advance(router.active());
    checkpoints.advance();
  }

  /**
   * Whether a table has failed with changes that only a new start can read again. One that keeps
   * failing waits for the others, whose progress and copies a new start would cost. Any waits a
   * while for a commit that is under way.
   */
  public boolean needsLogAgain() {
    boolean due = rereads.isDue(router.any(ReplicatorStatus::isReplaying));
    boolean needed =
        router.any(
            table ->
                table.needsLogAgain()
                    && (!table.isStalled() || (due && !router.any(ReplicatorStatus::awaitsCopy))));
    if (!needed) {
      restartWait.restart();
    }
    return needed && (!barriers.isUnderWay() || restartWait.isDue());
  }

  /** The task that has been running for the longest time. */
  Optional<Inbox.RunningTask> oldestTask() {
    return Stream.concat(
            Stream.of(checkpoints.inbox()), router.active().stream().map(ReplicatorHandle::inbox))
        .map(Inbox::running)
        .filter(Objects::nonNull)
        .min(Comparator.comparingLong(Inbox.RunningTask::startNanos));
  }

  /** Whether all that the source had done at the start is committed, and all requests are met. */
  public boolean hasCaughtUp() {
    boolean caughtUp =
        !requests.anyOpen()
            && poller.hasCaughtUp(router.active())
            && (poller.pending().isEmpty() || pendingWait.isDue());
    // The run ends with all tables at one transaction.
    lastBarrierWanted |= caughtUp && !barriers.lastWentToAll();
    return caughtUp && !lastBarrierWanted;
  }

  /** Throws if {@link #hasCaughtUp} has given up waiting for a table. */
  void requireEveryTable() {
    if (!poller.pending().isEmpty()) {
      throw new SetupException(
          StandardErrorCode.TABLE_BUSY,
          String.join(" ", poller.pending()),
          "Run icewake again once that has passed.");
    }
  }

  /**
   * Sends a barrier at the next end of a source transaction, unless that takes too long to come.
   */
  void finishTransaction(Duration patience) {
    IntervalTimer deadline = new IntervalTimer(session.clock(), patience);
    lastBarrierWanted = true;
    while (lastBarrierWanted && !deadline.isDue()) {
      step();
    }
  }

  /** Does the maintenance that is due. */
  public void maintain() {
    maintenance.runToEnd(router.all());
  }

  /** Waits for every table to empty its inbox, and stores the checkpoint. */
  void storeCheckpoint() {
    session.workers().join(drain());
    barriers.advance();
    audit.recordFinished();
    checkpoints.storeAndWait();
  }

  /** The same, but leaves behind the tables that take longer than this. */
  void storeCheckpoint(Duration patience) {
    session.workers().await(drain(), patience);
    barriers.advance();
    audit.recordFinished();
    checkpoints.storeAndWait();
  }

  /** The state as of now, which may be ahead of the stored one. */
  public PipelineState state() {
    return checkpoints.present();
  }

  /** Drops whatever is not committed. */
  @Override
  public void close() {
    List<Runnable> parts =
        List.of(
            maintenance::close,
            copies::close,
            audit::close,
            this::closeInboxes,
            log::close,
            session.source()::close,
            session.workers()::close);
    for (Runnable part : parts) {
      try {
        part.run();
      } catch (RuntimeException e) {
        LOG.debug(
            "Cleaning up failed, which leaves at most orphan files: {}",
            CatalogSecrets.describe(e, session.settings().target()));
      }
    }
  }

  private void restore(List<TableCheckpoint> tables, boolean logContinues) {
    if (logContinues) {
      poller.requireSameNames(tables);
    }
    registry.restore(tables, logContinues ? cursor.position() : null);
    requests.resume(tables);
    poller.start();
    requests.advance(this::resync);
    session.workers().join(router.drain());
    requests.advance(this::resync);
    storeCheckpoint();
    commits.restart();
  }

  private CompletableFuture<?> drain() {
    // Brings the progress of copies up to date.
    router.active().forEach(table -> table.command(replicator -> {}));
    return router.drain();
  }

  /** A commit that outlasts the wait is like one that a killed process had sent. */
  private void closeInboxes() {
    Stream<CompletableFuture<?>> tables = router.all().stream().map(ReplicatorHandle::close);
    CompletableFuture<?>[] closed =
        Stream.concat(Stream.of(checkpoints.close()), tables).toArray(CompletableFuture<?>[]::new);
    session.workers().await(CompletableFuture.allOf(closed), CLOSE_WAIT);
  }

  private List<LogEvent> nextEvents() {
    ReplicatorHandle full = buffers.fullInbox(copies.reservedBytes()).orElse(null);
    if (full != null) {
      session.workers().await(full.inbox().lastTask(), FULL_WAIT);
      if (full.isCommitting()) {
        commits.busyUntil(session.clock().instant());
      }
      return List.of();
    }
    try {
      boolean catchingUp = !cursor.inTransaction() && router.any(ReplicatorStatus::isCatchingUp);
      List<LogEvent> events = log.poll(catchingUp ? SHORT_POLL : awaitsWorkers() ? POLL : idlePoll);
      if (events.isEmpty()) {
        cursor.idle(session.clock().instant());
      }
      return events;
    } catch (SetupException e) {
      // Some gaps show only in the reading, such as a time in which there was no publication.
      if (checkpoints.abandonLog()) {
        throw new OutageException(
            StandardErrorCode.SOURCE_LOG_GAP,
            "The source's log does not continue the checkpoint, so it is set up anew.",
            "",
            e);
      }
      throw e;
    }
  }

  private boolean awaitsWorkers() {
    return barriers.isUnderWay()
        || checkpoints.isStoring()
        || requests.anyOpen()
        || audit.isBusy()
        || router.any(ReplicatorStatus::awaitsCopy);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The inboxes keep a failure for the next step.
  private void betweenTransactions() {
    poller.logReached(cursor.position(), this::sendBarrier);
    boolean copyWaits =
        router.active().stream()
            .anyMatch(table -> !table.isCommitting() && table.status().hasCopyToPublish());
    boolean moreCopies = copies.isBusy() || barriers.isUnderWay();
    commits.busyUntil(barriers.lastCommit());
    if (lastBarrierWanted
        || commits.isDue(cursor.logTime())
        || (copyWaits && (!moreCopies || earlyBarriers.isDue()))) {
      sendBarrier(lastBarrierWanted);
    }
    // A repair that followed the last barrier would be counted and not committed.
    boolean repaired =
        !lastBarrierWanted
            && audit.advance(router.all(), cursor.position(), () -> sendBarrier(true));
    lastBarrierWanted = false;
    // A table keeps the changes so far when it is copied again.
    Consumer<AdminRequest> barrier = request -> sendBarrier(true);
    if (requests.advance(barrier.andThen(this::resync)) || repaired) {
      checkpoints.storeSoon();
    }
  }

  private CompletableFuture<?> sendBarrier(boolean toAll) {
    commits.restart();
    earlyBarriers.restart();
    // Storing checks the owner too, and saves a copy's last chunks in case its commit fails.
    boolean publishesCopy = router.any(ReplicatorStatus::hasCopyToPublish);
    return barriers.send(
        cursor.position(),
        poller.readThrough(cursor.commitTime()),
        toAll,
        publishesCopy ? checkpoints::store : checkpoints::checkOwner);
  }

  private void resync(AdminRequest request) {
    if (request.resyncsAll()) {
      groups.forget();
    }
    registry.resync(request);
  }
}
