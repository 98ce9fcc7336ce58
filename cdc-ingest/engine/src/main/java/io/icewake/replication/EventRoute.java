package io.icewake.replication;

import io.icewake.cascade.ChildTable;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SourceTable;
import io.icewake.state.PartialCopy;
import io.icewake.state.TableCheckpoint;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where one table's events go: to its writer, to the spool of its copy, to a backlog after a
 * failure, or nowhere because the table already has them. Its {@link TableReplicator} decides
 * which, and hears of every failure.
 */
public final class EventRoute {
  private final PipelineSession session;
  private final TableRules rules;
  private final TableMetrics metrics;
  private final Consumer<RuntimeException> failures;
  private String sourceId = "";

  /** Takes events as they come. While {@link #copy} is set too, its copy is not yet committed. */
  private @Nullable ChangeApplier applier;

  private @Nullable TableCopy copy;
  private boolean copyTaken;

  /** What earlier attempts left for the next {@link #copy}. */
  private @Nullable PartialCopy partial;

  private final ColumnHistory trail;

  /** Set while the table already holds the transactions that the log is replaying. */
  private @Nullable LogPosition ahead;

  /** Set while the table fails, and for a time afterwards. */
  private @Nullable RetryBacklog backlog;

  private boolean hadEventsSinceCut;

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
    trail = new ColumnHistory(session.source(), rules);
  }

  /** What the log calls the table. */
  public String sourceId() {
    return sourceId;
  }

  /** Takes an event. Returns whether {@link #endTransaction} must hear of the next commit. */
  public boolean accept(LogEvent.TableEvent event) {
    if (ahead != null) {
      return false;
    }
    hadEventsSinceCut = true;
    boolean first = trail.add(event);
    try {
      first |= backlog != null && backlog.add(sourceId, event);
    } catch (UncheckedIOException e) {
      loseBacklog(e);
    }
    return (!isBehind() && deliver(event)) || first;
  }

  /** Lets the next copy choose the columns' types afresh. */
  public void expectResync() {
    resync = true;
  }

  /** Hears what the next copy may take for approved. */
  public void approve(@Nullable TableApproval latest, @Nullable SourceTable surveyed) {
    trail.approve(latest, surveyed);
  }

  public boolean isAhead() {
    return ahead != null;
  }

  /** Hears of a commit, as it must of each one while it {@link #isAhead}. */
  public void endTransaction(LogEvent.Commit commit) {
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
    trail.endTransaction(commit.position());
    try {
      if (backlog != null) {
        backlog.endTransaction(commit);
      }
    } catch (UncheckedIOException e) {
      loseBacklog(e);
    }
    if (!isBehind()) {
      deliver(commit);
    }
  }

  /** Whether there is work that {@link TableReplicator#catchUp} could do at once. */
  public boolean isCatchingUp() {
    return isBehind() ? !isIdle() : copy != null && applier == null && copy.isCatchingUp();
  }

  public boolean hasCopyToPublish() {
    return copy != null && applier != null && !applier.isWaiting();
  }

  public boolean hasChanges() {
    ChangeApplier level = currentApplier();
    return level != null && ahead == null && (copy != null || level.hasChanges());
  }

  public long bufferedBytes() {
    ChangeApplier buffering = buffering();
    return buffering == null ? 0 : buffering.writer().bufferedBytes();
  }

  public void spill() {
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

  void reuse(@Nullable PartialCopy chunks) {
    partial = chunks;
  }

  @Nullable PartialCopy partialCopy() {
    return copy == null ? partial : copy.partial();
  }

  @Nullable TableCopy copy() {
    return copy;
  }

  boolean hasApplier() {
    return applier != null;
  }

  /** The feed, if it has had every event so far, and waits for no other table. */
  @Nullable ChangeApplier currentApplier() {
    return isBehind() || applier == null || applier.isWaiting() ? null : applier;
  }

  Optional<DecidedTable> decided() {
    return Optional.ofNullable(currentApplier()).map(ChangeApplier::decided).or(trail::decided);
  }

  /** The table's part in cascades, if it has had every event so far. */
  Optional<ChildTable> child() {
    return isBehind() || applier == null ? Optional.empty() : applier.child();
  }

  void fail(RuntimeException failure) {
    failures.accept(failure);
  }

  /** Whether neither a writer nor a copy is open. */
  boolean isIdle() {
    return applier == null && copy == null;
  }

  boolean hasLostEvents() {
    return isIdle() && backlog == null;
  }

  boolean hasChangesBeforeCopy() {
    return applier == null && copy != null && copy.hasEarlierApplier();
  }

  void withApplier(Consumer<ChangeApplier> work) {
    with(applier, work);
  }

  /** Begins a copy that replaces all events so far. The route must be closed. */
  void copyAnew(String id) {
    sourceId = id;
    beginCopy(null);
  }

  /** Begins a copy that follows the events before its view. */
  void copyAfterChanges() {
    ChangeApplier earlier = applier;
    leaveTrail();
    applier = null;
    beginCopy(earlier);
    startBacklog();
  }

  /** The copy, if it waits for a view. After a failure, this begins the next one. */
  Optional<TableCopy> takeCopy(TableRetry retry) {
    if (isIdle()) {
      beginCopy(null);
    }
    if (copy == null || copyTaken || isBehind()) {
      return Optional.empty();
    }
    copyTaken = true;
    retry.beginAttempt();
    copy.openWithin(retry.openTimeout());
    return Optional.of(copy);
  }

  boolean prepareCopy(LogPosition log) {
    try {
      return copy == null || copy.prepare(log);
    } catch (RuntimeException e) {
      failures.accept(e);
      return true;
    }
  }

  /** As {@link RetryBacklog#resume}, if the table waits for that. */
  Optional<ResumePoint> reopen(TableRetry retry, Supplier<TableCheckpoint> line, LogPosition log) {
    return backlog != null && isIdle() ? backlog.resume(retry, line, log) : Optional.empty();
  }

  void catchUp(LogPosition log, int limit) {
    long share = session.settings().commit().bufferBytes() / 4;
    for (int i = 0; i < limit && backlog != null && isBehind() && !isIdle(); i++) {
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
    resync &= copy == null;
    trail.clear();
    copy = null;
    partial = null;
    hadEventsSinceCut = false;
    dropBacklog();
    backlog = keepBacklog ? new RetryBacklog(session, rules) : null;
  }

  /** Drops all that is not committed, and keeps the events since, if it has them all. */
  void rewind() {
    closeWriter();
    startBacklog();
    if (backlog != null) {
      backlog.rewind();
    }
  }

  /** Drops all that is not committed. */
  void close() {
    closeWriter();
    dropBacklog();
  }

  private boolean isBehind() {
    return backlog != null && backlog.isBehind();
  }

  /** Returns whether a copy has spooled the first event of a transaction. */
  private boolean deliver(LogEvent event) {
    try {
      if (applier != null && event instanceof LogEvent.TableEvent change) {
        metrics.changed(change.timeMicros());
        applier.apply(change);
        return false;
      }
    } catch (RuntimeException e) {
      failures.accept(e);
      if (!hasChangesBeforeCopy()) {
        return false;
      }
    }
    try {
      if (copy != null && event instanceof LogEvent.TableEvent change) {
        return copy.add(change);
      } else if (copy != null && applier == null) {
        copy.endTransaction((LogEvent.Commit) event);
      }
    } catch (RuntimeException e) {
      failures.accept(e);
    }
    return false;
  }

  private void beginCopy(@Nullable ChangeApplier earlier) {
    copy = new TableCopy(session, rules, sourceId, earlier, partial, trail.start(), resync);
    copyTaken = false;
  }

  /** A feed that is behind has not had the events since the trail began. */
  private void leaveTrail() {
    if (applier != null && !isBehind()) {
      trail.begin(applier.followed());
    }
  }

  private void closeWriter() {
    partial = partialCopy();
    leaveTrail();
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

  /** A table that is level with the log can do without. */
  private void loseBacklog(UncheckedIOException cause) {
    boolean needed = isBehind();
    dropBacklog();
    if (needed) {
      failures.accept(cause);
    }
  }

  private void startBacklog() {
    if (backlog == null && !hadEventsSinceCut) {
      backlog = new RetryBacklog(session, rules);
    }
  }

  private void dropBacklog() {
    if (backlog != null) {
      backlog.close();
    }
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
