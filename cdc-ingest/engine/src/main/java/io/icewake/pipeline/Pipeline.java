package io.icewake.pipeline;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.replication.CascadeCoordinator;
import io.icewake.replication.CopyScheduler;
import io.icewake.replication.EventRoute;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.TableReplicator;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.state.PipelineLease;
import io.icewake.state.PipelineState;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One unbroken run of a pipeline, driven a {@link #step} at a time by one thread.
 *
 * <p>Only a table's own failure is tried again in it. After any exception, close it and start
 * another, which rebuilds itself from the catalog exactly as it would after {@code kill -9}. That
 * leaves one path of recovery to get right, and every failure exercises it.
 */
public final class Pipeline implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Pipeline.class);
  private static final Duration POLL = Duration.ofMillis(25);
  private static final Duration SOON = Duration.ofSeconds(1);

  private static final Duration PENDING_WAIT = Duration.ofSeconds(30);
  private static final int COMMIT_THREADS = 4;
  private static final int CATCH_UP_EVENTS = 10_000;

  private final PipelineSession session;
  private final TableRouter router;
  private final SchemaPoller poller;
  private final CopyScheduler copier;
  private final MaintenanceScheduler maintenance;
  private final AdminRequestHandler requests;
  private final CheckpointCoordinator checkpoints;
  private final CommitScheduler cuts;
  private final RereadTimer rereads;
  private final IntervalTimer earlyCuts;
  private final IntervalTimer pendingWait;
  private final ChangeStream log;
  private LogPosition position;
  private LogPosition lastCut;

  /** For pacing: the time of the last commit, or the present if the log has nothing waiting. */
  private Instant logTime;

  /** When the source committed the last change that was read, by its own clock. */
  private Instant commitTime = Instant.EPOCH;

  private boolean inTransaction;
  private boolean cutWanted;

  private Pipeline(
      PipelineSession session,
      PipelineLease lease,
      PipelineState state,
      StreamStart start,
      boolean once) {
    this.session = session;
    Clock clock = session.clock();
    Duration interval = session.settings().commit().interval();
    Duration period = session.settings().commit().schemaPollInterval();
    router = new TableRouter(session, state);
    poller = new SchemaPoller(session, router, period);
    copier = new CopyScheduler(session);
    maintenance =
        new MaintenanceScheduler(session, session.settings().maintenance().enabled() && !once);
    requests = new AdminRequestHandler(session, router, maintenance, poller);
    checkpoints =
        new CheckpointCoordinator(
            lease,
            session.source(),
            state,
            router,
            poller,
            requests,
            maintenance,
            new IntervalTimer(clock, period),
            new IntervalTimer(clock, SOON));
    cuts = new CommitScheduler(clock, interval);
    rereads = new RereadTimer(clock);
    earlyCuts = new IntervalTimer(clock, SOON);
    pendingWait = new IntervalTimer(clock, PENDING_WAIT);
    log = start.log();
    position = start.position();
    lastCut = position;
    logTime = clock.instant();
  }

  /**
   * Takes the lease and picks up at the checkpoint.
   *
   * @param source closed with the pipeline, or at once if it cannot start
   * @param once leaves maintenance to {@link #maintain}
   */
  public static Pipeline start(
      PipelineContext world, Source source, PipelineLease lease, boolean once) {
    Pipeline pipeline = null;
    try {
      PipelineState state =
          source.isClaimable() ? lease.acquire(source.claim()) : lease.acquireUnclaimed();
      StreamStart start = StreamStart.open(source, state);
      pipeline = new Pipeline(world.open(source, lease.epoch()), lease, state, start, once);
      pipeline.router.restore(state.tables(), start.continues() ? start.position() : null);
      pipeline.requests.resume(state.tables());
      pipeline.poller.start();
      pipeline.requests.advance(() -> {});
      pipeline.checkpoints.store(start.position(), start.log());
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
    boolean catchingUp =
        !inTransaction
            && router.all().stream().anyMatch(replicator -> replicator.events().isCatchingUp());
    List<LogEvent> events = poll(catchingUp ? Duration.ZERO : POLL);
    int end = events.size();
    while (end > 0 && !(events.get(end - 1) instanceof LogEvent.Commit)) {
      end--;
    }
    apply(events.subList(0, end));
    if (!inTransaction) {
      if (events.isEmpty()) {
        logTime = session.clock().instant();
      }
      betweenTransactions(events.size());
    }
    apply(events.subList(end, events.size()));
    keepWithinBuffer();
    poller.advance();
    copier.advance(router.all(), position);
    maintenance.advance(
        router.all(), !events.isEmpty() && logTime.plus(SOON).isBefore(session.clock().instant()));
    checkpoints.advance(lastCut, log);
    noteUnsettledTables();
  }

  /**
   * Whether a table has failed with changes that only a new start can read again. One that keeps
   * failing waits for the others, whose progress and copies a new start would cost.
   */
  boolean needsLogAgain() {
    boolean replaying = router.all().stream().anyMatch(replicator -> replicator.events().isAhead());
    boolean due = rereads.isDue(replaying);
    return router.all().stream()
        .filter(TableReplicator::needsLogAgain)
        .anyMatch(replicator -> !replicator.isStalled() || (due && !isCopying()));
  }

  /** Whether all that the source had done at the start is committed, and all requests are met. */
  public boolean hasCaughtUp() {
    return !requests.anyOpen()
        && !isCopying()
        && poller.hasCaughtUp()
        && (poller.pending().isEmpty() || pendingWait.isDue());
  }

  /** Throws if {@link #hasCaughtUp} has given up waiting for a table. */
  void requireEveryTable() {
    if (!poller.pending().isEmpty()) {
      throw new SetupException(
          String.join(" ", poller.pending()) + " Run icewake again once that has passed.");
    }
  }

  /** Commits at the next end of a source transaction, unless that takes too long to come. */
  void finishTransaction(Duration patience) {
    IntervalTimer deadline = new IntervalTimer(session.clock(), patience);
    cutWanted = true;
    while (cutWanted && !deadline.isDue()) {
      step();
    }
  }

  /** Does the maintenance that is due, on this thread. */
  public void maintain() {
    for (TableReplicator replicator : router.all()) {
      replicator.withWriter(
          writer -> MaintenanceScheduler.runToEnd(writer, session.settings(), false));
    }
  }

  /** Stores the checkpoint as of the last cut. */
  void storeCheckpoint() {
    checkpoints.store(lastCut, log);
  }

  /** The state as of now, which may be ahead of the stored one. */
  public PipelineState state() {
    return checkpoints.present(lastCut);
  }

  /** Drops whatever is not committed. */
  @Override
  public void close() {
    List<Runnable> parts =
        List.of(
            maintenance::close,
            copier::close,
            router::close,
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

  private boolean isCopying() {
    return router.all().stream().anyMatch(CascadeCoordinator::awaitsCopy);
  }

  /** Some gaps show only in the reading, such as a time in which there was no publication. */
  private List<LogEvent> poll(Duration wait) {
    try {
      return log.poll(wait);
    } catch (SetupException e) {
      if (checkpoints.abandonLog()) {
        throw new OutageException(
            "The source's log does not continue the checkpoint, so it is set up anew.", e);
      }
      throw e;
    }
  }

  private void apply(List<LogEvent> events) {
    for (LogEvent event : events) {
      if (event instanceof LogEvent.TableEvent change) {
        inTransaction = true;
        router.route(change);
      } else if (event instanceof LogEvent.Commit commit) {
        position = commit.position();
        logTime = Instant.EPOCH.plusMillis(commit.timeMicros() / 1000);
        // With no change, it may only say where the log stands, and have the time of its reading.
        commitTime = inTransaction ? logTime : commitTime;
        inTransaction = false;
        router.endTransaction(commit);
      }
    }
  }

  private void betweenTransactions(int batchSize) {
    // More than arrived, so that a spool always drains.
    router
        .all()
        .forEach(replicator -> replicator.catchUp(position, 2 * batchSize + CATCH_UP_EVENTS));
    noteUnsettledTables();
    // Catching up with the start is worth a commit at once, and is what `run --once` waits for.
    boolean wasBehind = !poller.hasCaughtUp();
    boolean reached = poller.logReached(position, this::cut);
    cutWanted |= wasBehind && reached;
    boolean copyWaits =
        router.all().stream().anyMatch(replicator -> replicator.events().hasCopyToPublish());
    if (cutWanted
        || cuts.isDue(logTime)
        || (copyWaits && (!copier.isBusy() || earlyCuts.isDue()))) {
      cut();
    }
    noteUnsettledTables();
    if (requests.advance(this::cut)) {
      storeCheckpoint();
    }
  }

  /** A table that starts again from its last commit loses what surveys have told it since. */
  private void noteUnsettledTables() {
    for (TableReplicator replicator : router.all()) {
      if (replicator.takeUnsettled() && !CascadeCoordinator.outrun(replicator)) {
        poller.fallBehind();
      }
    }
  }

  /** Commits every changed table at the present position, and then the checkpoint. */
  private void cut() {
    cutWanted = false;
    cuts.begin();
    earlyCuts.restart();
    LogPosition cut = position;
    Instant asOf = poller.readThrough(commitTime);
    CascadeCoordinator cascades = router.cascades();
    cascades.settle();
    Collection<List<TableReplicator>> changed = cascades.commitOrder();
    Set<TableReplicator> idle = new LinkedHashSet<>(router.all());
    if (!changed.isEmpty()) {
      maintenance.throttle();
      checkpoints.beforeCommits(lastCut, log);
    }
    for (List<TableReplicator> wave : changed) {
      wave.forEach(idle::remove);
      List<TableReplicator> ready = wave.stream().filter(cascades::mayAdvance).toList();
      List<Runnable> commits = new ArrayList<>();
      ready.forEach(replicator -> commits.add(() -> replicator.commit(cut, asOf)));
      session.workers().inParallel(commits, COMMIT_THREADS);
      ready.forEach(maintenance::committed);
    }
    idle.stream()
        .filter(cascades::mayAdvance)
        .forEach(replicator -> replicator.passBarrier(cut, asOf));
    cascades.afterBarrier();
    lastCut = cut;
    if (!changed.isEmpty()) {
      storeCheckpoint();
    }
    cuts.end();
  }

  private void keepWithinBuffer() {
    long limit = session.settings().commit().bufferBytes() - copier.reservedBytes();
    long total =
        router.all().stream().mapToLong(replicator -> replicator.events().bufferedBytes()).sum();
    if (total <= limit) {
      return;
    }
    List<EventRoute> largestFirst =
        router.all().stream()
            .map(TableReplicator::events)
            .sorted(Comparator.comparingLong(EventRoute::bufferedBytes).reversed())
            .toList();
    // Well below the limit, or many small tables would each spill at every step.
    for (int i = 0; i < largestFirst.size() && total > limit / 2; i++) {
      EventRoute table = largestFirst.get(i);
      total -= table.bufferedBytes();
      table.spill();
      total += table.bufferedBytes();
    }
  }
}
