package io.icewake.replication;

import io.icewake.cascade.ChildTable;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.TableRules;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.state.TableCheckpoint;
import io.icewake.writer.scratch.ScratchException;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where one table's events go: to its writer, to the spool of its copy, to a backlog after a
 * failure, or nowhere because the table already has them. Its {@link TableReplicator} decides
 * which, and hears of every failure.
 */
final class EventRoute {

  /** A turn applies this many spooled events, and more than have arrived since the last. */
  private static final int TURN_EVENTS = 10_000;

  private final PipelineSession session;
  private final TableRules rules;
  private final TableMetrics metrics;
  private final Consumer<RuntimeException> failures;
  private String sourceId = "";

  /** Takes events as they come. While {@link #copy} is set too, its copy is not yet committed. */
  private @Nullable ChangeApplier applier;

  private @Nullable TableCopy copy;

  /** What the legs of a copy have read. It outlasts a failed {@link #copy}. */
  private final KeptRows kept;

  private final ColumnHistory columnHistory;

  /** Set while the table already holds the transactions that the log is replaying. */
  private @Nullable LogPosition ahead;

  /** Set while the table fails, and for a time afterwards. */
  private @Nullable RetryBacklog backlog;

  private boolean hadEventsSinceBarrier;
  private long eventsSinceTurn;

  /** Set from the user's request until a copy has met it. */
  private boolean resync;

  EventRoute(
      PipelineSession session,
      TableRules rules,
      TableMetrics metrics,
      Consumer<RuntimeException> failures) {
    this.session = session;
    this.rules = rules;
    this.metrics = metrics;
    this.failures = failures;
    kept = new KeptRows(session);
    columnHistory = new ColumnHistory(session.source(), rules);
  }

  /** What the log calls the table. */
  String sourceId() {
    return sourceId;
  }

  void accept(LogEvent.TableEvent event) {

    if (ahead != null) {
      return;
    }
    hadEventsSinceBarrier = true;
    eventsSinceTurn++;
    columnHistory.add(event);
    pass(event);
  }

  void expectResync() {
    resync = true;
  }

  ColumnHistory columnHistory() {
    return columnHistory;
  }

  boolean isAhead() {
    return ahead != null;
  }

  /** Hears of the commit of its events, or of the one that ends {@link #isAhead}. */
  void endTransaction(LogEvent.Commit commit) {

    if (ahead != null && !commit.position().isBefore(ahead)) {
      boolean skippedTooMuch = ahead.isBefore(commit.position());
      ahead = null;
      if (skippedTooMuch) {
        close();
        failures.accept(
            new CopyNeededException("the replayed log lacks the transaction of its last commit"));
      }
      return;
    }
    columnHistory.endTransaction(commit.position());
    pass(commit);
  }

  /** Whether there is work that {@link TableReplicator#catchUp} could do at once. */
  boolean isCatchingUp() {
    return isBehind() ? !isIdle() : copy != null && applier == null && copy.isCatchingUp();
  }

  boolean hasCopyToPublish() {
    return copy != null && applier != null && !applier.isWaiting();
  }

  boolean hasChanges() {
    ChangeApplier level = currentApplier();
    return level != null && ahead == null && (copy != null || level.hasChanges());
  }

  long bufferedBytes() {
    ChangeApplier buffering = buffering();
    return buffering == null ? 0 : buffering.writer().bufferedBytes();
  }

  void spill() {
    with(buffering(), live -> live.writer().spill());
  }

  /** Gives events to a table that was opened at its last commit. */
  void follow(ChangeApplier resumed, boolean keepBacklog) {
    boolean routedRightly = backlog == null || sourceId.equals(resumed.sourceId());
    sourceId = resumed.sourceId();
    if (!routedRightly) {
      resumed.close();
      close();
      return;
    }
    applier = resumed;
    if (backlog == null && keepBacklog) {
      backlog = new RetryBacklog(session, rules);
    }
  }

  /** For a table whose metadata, which has the id, could not be read. */
  void assumeSourceId(String id) {
    sourceId = sourceId.isEmpty() ? id : sourceId;
  }

  void skipThrough(@Nullable LogPosition lastCommit) {
    ahead = lastCommit;
  }

  KeptRows kept() {
    return kept;
  }

  @Nullable TableCopy copy() {
    return copy;
  }

  /** The applier, if events go to one. */
  @Nullable ChangeApplier applier() {
    return applier;
  }

  /** The same, if it has had every event so far. */
  @Nullable ChangeApplier levelApplier() {
    return isBehind() ? null : applier;
  }

  /** The applier, if it has had every event so far, and waits for no other table. */
  @Nullable ChangeApplier currentApplier() {
    return isBehind() || applier == null || applier.isWaiting() ? null : applier;
  }

  Optional<DecidedTable> decided() {
    return Optional.ofNullable(currentApplier())
        .map(ChangeApplier::decided)
        .or(columnHistory::decided);
  }

  /** The table's part in cascades, if it has had every event so far. */
  Optional<ChildTable> child() {
    return Optional.ofNullable(levelApplier()).flatMap(ChangeApplier::child);
  }

  /** Whether neither a writer nor a copy is open. */
  boolean isIdle() {
    return applier == null && copy == null;
  }

  boolean hasLostEvents() {
    return isIdle() && backlog == null;
  }

  boolean hasChangesBeforeCopy() {
    return applier == null && copy != null && copy.plan().earlier() != null;
  }

  void withApplier(Consumer<ChangeApplier> work) {
    with(applier, work);
  }

  /** Begins a copy that replaces all events so far. The route must be closed. */
  void copyAnew(String id) {
    if (!id.equals(sourceId)) {
      kept.clear();
    }
    sourceId = id;
    beginCopy(null, false);
  }

  /** Begins a copy that follows the events before its snapshot. */
  void copyAfterChanges(boolean slicesOnly) {
    ChangeApplier earlier = applier;
    handOverColumns();
    applier = null;
    beginCopy(earlier, slicesOnly);
    startBacklog();
  }

  /** The copy, if it is new and may have a snapshot. After a failure, this begins the next one. */
  Optional<TableCopy> offerCopy(LogPosition log, TableRetry retry) {
    if (isIdle()) {
      beginCopy(null, false);
    } else if (copy != null && copy.isPaused()) {
      copy = copy.nextLeg();
      retry.progressed();
    }
    if (copy == null || copy.isOffered() || isBehind()) {
      return Optional.empty();
    }

    copy.offer(
        copy.plan().isSequel() ? kept.onlyLeg(log) : kept.beginLeg(log), retry.openTimeout());
    return Optional.of(copy);
  }

  /** The offered copy, until it has taken every spooled event. */
  @Nullable TableCopy offeredCopy() {
    return copy != null && copy.isOffered() && applier == null ? copy : null;
  }

  /** As {@link RetryBacklog#resume}, if the table waits for that. */
  Optional<ResumePoint> reopen(
      TableRetry retry, Supplier<TableCheckpoint> stored, LogPosition log) {
    return backlog != null && isIdle() ? backlog.resume(retry, stored, log) : Optional.empty();
  }

  void catchUp(LogPosition log) {
    // Each event may have a commit of its own.
    long limit = 4 * eventsSinceTurn + TURN_EVENTS;
    eventsSinceTurn = 0;
    long share = session.settings().commit().bufferBytes() / 4;
    for (long i = 0; i < limit && backlog != null && isBehind() && !isIdle(); i++) {
      LogEvent event = backlog.next();
      if (event != null) {
        deliver(event);
      }
      if (bufferedBytes() > share) {
        spill();
      }
    }
    if (copy != null && applier == null && !isBehind()) {
      applier = copy.catchUp(log, limit).orElse(null);
    }
  }

  /** The table holds every event so far, and any copy. */
  void reachedBarrier(boolean keepBacklog) {
    child().ifPresent(ChildTable::reachedBarrier);
    resync &= copy == null || !CopyPlan.isWhole(copy.plan().name());
    columnHistory.clear();
    copy = null;
    kept.clear();
    hadEventsSinceBarrier = false;
    dropBacklog();
    backlog = keepBacklog ? new RetryBacklog(session, rules) : null;
  }

  /** Drops all that is not committed, and keeps the events since, if it has them all. */
  void rewind() {
    closeWriter();
    startBacklog();
    Optional.ofNullable(backlog).ifPresent(RetryBacklog::rewind);
  }

  /** Drops all that is not committed. */
  void close() {
    closeWriter();
    dropBacklog();
  }

  private boolean isBehind() {
    return backlog != null && backlog.isBehind();
  }

  private void pass(LogEvent event) {
    try {
      if (backlog != null) {
        backlog.add(event);
      }
    } catch (ScratchException e) {
      // A table that is level with the log can do without.
      boolean needed = isBehind();
      dropBacklog();
      if (needed) {
        failures.accept(e);
      }
    }
    if (!isBehind()) {
      deliver(event);
    }
  }

  private void deliver(LogEvent event) {
    try {
      if (applier != null && event instanceof LogEvent.TableEvent change) {
        metrics.changed(change.timeMicros());
        applier.apply(change);
        return;
      }
    } catch (RuntimeException e) {
      failures.accept(e);
      if (!hasChangesBeforeCopy()) {
        return;
      }
    }
    try {
      if (copy != null && event instanceof LogEvent.TableEvent change) {
        copy.add(change);
      } else if (copy != null && applier == null) {
        copy.endTransaction((LogEvent.Commit) event);
      }
    } catch (RuntimeException e) {
      failures.accept(e);
    }
  }

  private void beginCopy(@Nullable ChangeApplier earlier, boolean slicesOnly) {
    String name = slicesOnly && copy != null ? copy.plan().name() : CopyPlan.newName(slicesOnly);
    Instant now = session.clock().instant();
    CopyPlan plan =
        new CopyPlan(
            rules, name, sourceId, earlier, columnHistory.start(), slicesOnly, resync, now);
    copy = new TableCopy(session, plan);
  }

  /** An applier that is behind has not had the events since the history began. */
  private void handOverColumns() {
    if (applier != null && !isBehind()) {
      columnHistory.begin(applier.followed());
    }
  }

  private void closeWriter() {
    handOverColumns();
    if (applier != null) {
      applier.close();
    } else if (copy != null) {
      copy.close();
    }
    applier = null;
    copy = null;
    ahead = null;
    metrics.writerClosed();
  }

  private void startBacklog() {
    if (backlog == null && !hadEventsSinceBarrier) {
      backlog = new RetryBacklog(session, rules);
    }
  }

  private void dropBacklog() {
    Optional.ofNullable(backlog).ifPresent(RetryBacklog::close);
    backlog = null;
  }

  private @Nullable ChangeApplier buffering() {
    return applier != null || copy == null ? applier : copy.waitingApplier();
  }

  private void with(@Nullable ChangeApplier which, Consumer<ChangeApplier> work) {
    try {
      if (which != null) {
        work.accept(which);
      }
    } catch (RuntimeException e) {
      failures.accept(e);
    }
  }
}
