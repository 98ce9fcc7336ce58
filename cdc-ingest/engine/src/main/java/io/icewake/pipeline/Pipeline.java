package io.icewake.pipeline;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.concurrent.Timer;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.mirror.Cascades;
import io.icewake.mirror.Copier;
import io.icewake.mirror.EventRoute;
import io.icewake.mirror.Mirror;
import io.icewake.mirror.Session;
import io.icewake.source.Log;
import io.icewake.source.LogEvent;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.state.Lease;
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

  private final Session session;
  private final Roster roster;
  private final Surveyor surveyor;
  private final Copier copier;
  private final Upkeep upkeep;
  private final Requests requests;
  private final Checkpoints checkpoints;
  private final CutTimer cuts;
  private final RereadTimer rereads;
  private final Timer earlyCuts;
  private final Timer pendingWait;
  private final Log log;
  private Position position;
  private Position lastCut;

  /** For pacing: the time of the last commit, or the present if the log has nothing waiting. */
  private Instant logTime;

  /** When the source committed the last change that was read, by its own clock. */
  private Instant commitTime = Instant.EPOCH;

  private boolean inTransaction;
  private boolean cutWanted;

  private Pipeline(
      Session session, Lease lease, PipelineState state, LogStart start, boolean once) {
    this.session = session;
    Clock clock = session.clock();
    Duration interval = session.settings().commit().interval();
    Duration period = session.settings().commit().surveyPeriod();
    roster = new Roster(session, state);
    surveyor = new Surveyor(session, roster, period);
    copier = new Copier(session);
    upkeep = new Upkeep(session, session.settings().maintenance().enabled() && !once);
    requests = new Requests(session, roster, upkeep, surveyor);
    checkpoints =
        new Checkpoints(
            lease,
            session.source(),
            state,
            roster,
            surveyor,
            requests,
            upkeep,
            new Timer(clock, period),
            new Timer(clock, SOON));
    cuts = new CutTimer(clock, interval);
    rereads = new RereadTimer(clock);
    earlyCuts = new Timer(clock, SOON);
    pendingWait = new Timer(clock, PENDING_WAIT);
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
  public static Pipeline start(Surroundings world, Source source, Lease lease, boolean once) {
    Pipeline pipeline = null;
    try {
      PipelineState state =
          source.isClaimable() ? lease.acquire(source.claim()) : lease.acquireUnclaimed();
      LogStart start = LogStart.open(source, state);
      pipeline = new Pipeline(world.open(source, lease.epoch()), lease, state, start, once);
      pipeline.roster.restore(state.tables(), start.continues() ? start.position() : null);
      pipeline.requests.resume(state.tables());
      pipeline.surveyor.start();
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
        !inTransaction && roster.all().stream().anyMatch(mirror -> mirror.events().isCatchingUp());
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
    surveyor.advance();
    copier.advance(roster.all(), position);
    upkeep.advance(
        roster.all(), !events.isEmpty() && logTime.plus(SOON).isBefore(session.clock().instant()));
    checkpoints.advance(lastCut, log);
    noteUnsettledTables();
  }

  /**
   * Whether a table has failed with changes that only a new start can read again. One that keeps
   * failing waits for the others, whose progress and copies a new start would cost.
   */
  boolean needsLogAgain() {
    boolean replaying = roster.all().stream().anyMatch(mirror -> mirror.events().isAhead());
    boolean due = rereads.isDue(replaying);
    return roster.all().stream()
        .filter(Mirror::needsLogAgain)
        .anyMatch(mirror -> !mirror.isStalled() || (due && !isCopying()));
  }

  /** Whether all that the source had done at the start is committed, and all requests are met. */
  public boolean hasCaughtUp() {
    return !requests.anyOpen()
        && !isCopying()
        && surveyor.hasCaughtUp()
        && (surveyor.pending().isEmpty() || pendingWait.isDue());
  }

  /** Throws if {@link #hasCaughtUp} has given up waiting for a table. */
  void requireEveryTable() {
    if (!surveyor.pending().isEmpty()) {
      throw new SetupException(
          String.join(" ", surveyor.pending()) + " Run icewake again once that has passed.");
    }
  }

  /** Commits at the next end of a source transaction, unless that takes too long to come. */
  void finishTransaction(Duration patience) {
    Timer deadline = new Timer(session.clock(), patience);
    cutWanted = true;
    while (cutWanted && !deadline.isDue()) {
      step();
    }
  }

  /** Does the maintenance that is due, on this thread. */
  public void maintain() {
    for (Mirror mirror : roster.all()) {
      mirror.withWriter(writer -> Upkeep.runToEnd(writer, session.settings(), false));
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
            upkeep::close,
            copier::close,
            roster::close,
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
    return roster.all().stream().anyMatch(Cascades::awaitsCopy);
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
        roster.route(change);
      } else if (event instanceof LogEvent.Commit commit) {
        position = commit.position();
        logTime = Instant.EPOCH.plusMillis(commit.timeMicros() / 1000);
        // With no change, it may only say where the log stands, and have the time of its reading.
        commitTime = inTransaction ? logTime : commitTime;
        inTransaction = false;
        roster.endTransaction(commit);
      }
    }
  }

  private void betweenTransactions(int batchSize) {
    // More than arrived, so that a spool always drains.
    roster.all().forEach(mirror -> mirror.catchUp(position, 2 * batchSize + CATCH_UP_EVENTS));
    noteUnsettledTables();
    // Catching up with the start is worth a commit at once, and is what `run --once` waits for.
    boolean wasBehind = !surveyor.hasCaughtUp();
    boolean reached = surveyor.logReached(position, this::cut);
    cutWanted |= wasBehind && reached;
    boolean copyWaits =
        roster.all().stream().anyMatch(mirror -> mirror.events().hasCopyToPublish());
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
    for (Mirror mirror : roster.all()) {
      if (mirror.takeUnsettled() && !Cascades.outrun(mirror)) {
        surveyor.fallBehind();
      }
    }
  }

  /** Commits every changed table at the present position, and then the checkpoint. */
  private void cut() {
    cutWanted = false;
    cuts.begin();
    earlyCuts.restart();
    Position cut = position;
    Instant asOf = surveyor.readThrough(commitTime);
    Cascades cascades = roster.cascades();
    cascades.settle();
    Collection<List<Mirror>> changed = cascades.commitOrder();
    Set<Mirror> idle = new LinkedHashSet<>(roster.all());
    if (!changed.isEmpty()) {
      upkeep.giveWay();
      checkpoints.beforeCommits(lastCut, log);
    }
    for (List<Mirror> wave : changed) {
      wave.forEach(idle::remove);
      List<Mirror> ready = wave.stream().filter(cascades::mayAdvance).toList();
      List<Runnable> commits = new ArrayList<>();
      ready.forEach(mirror -> commits.add(() -> mirror.commit(cut, asOf)));
      session.workers().inParallel(commits, COMMIT_THREADS);
      ready.forEach(upkeep::committed);
    }
    idle.stream().filter(cascades::mayAdvance).forEach(mirror -> mirror.passCut(cut, asOf));
    cascades.afterCut();
    lastCut = cut;
    if (!changed.isEmpty()) {
      storeCheckpoint();
    }
    cuts.end();
  }

  private void keepWithinBuffer() {
    long limit = session.settings().commit().bufferBytes() - copier.reservedBytes();
    long total = roster.all().stream().mapToLong(mirror -> mirror.events().bufferedBytes()).sum();
    if (total <= limit) {
      return;
    }
    List<EventRoute> largestFirst =
        roster.all().stream()
            .map(Mirror::events)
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
