package io.icewake.pipeline;

import io.icewake.concurrent.IntervalTimer;
import io.icewake.concurrent.Workers;
import io.icewake.replication.PipelineSession;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the source's catalog every few seconds, for what the log does not say: new and dropped
 * tables, and schema changes that no row has followed.
 *
 * <p>The catalog is ahead of the log. Each survey is therefore followed by a heartbeat, and applies
 * to a streaming table only once the log has reached that. The heartbeats also move the position on
 * while all tables are quiet.
 */
final class SchemaPoller {
  private final PipelineSession session;
  private final TableRouter router;
  private final IntervalTimer timer;
  private final Map<TableName, Finding> pendingSinceStart = new LinkedHashMap<>();
  private @Nullable CompletableFuture<Poll> running;
  private @Nullable Poll awaitingLog;
  private OptionalLong retainedLogBytes = OptionalLong.empty();
  private Instant retainedLogTime = Instant.EPOCH;
  private boolean caughtUp;
  private long surveys;

  /** The number of the first survey that can show that the pipeline has caught up. */
  private long firstToCount;

  private Instant lastBegan = Instant.EPOCH;
  private Instant lastReached = Instant.EPOCH;

  private record Poll(
      long number,
      Instant began,
      DiscoveredTables inventory,
      LogPosition heartbeat,
      Map<TableName, String> streaming,
      OptionalLong retainedLogBytes,
      OptionalLong logCapBytes,
      Instant ended) {}

  SchemaPoller(PipelineSession session, TableRouter router, Duration period) {
    this.session = session;
    this.router = router;
    timer = new IntervalTimer(session.clock(), period);
  }

  /** Makes the first survey, without which no table can start. */
  void start() {
    Poll first = next().get();
    pendingSinceStart.putAll(first.inventory.leftOut());
    admit(first);
  }

  void advance() {
    if (running == null && timer.fires()) {
      running = session.workers().inBackground(next());
    }
    if (running != null && running.isDone()) {
      admit(Workers.result(running));
      running = null;
    }
  }

  /**
   * Applies the survey that waits for this position, if one does. Call it between transactions.
   *
   * @return whether one did
   */
  boolean logReached(LogPosition log, Runnable cut) {
    Poll poll = awaitingLog;
    if (poll == null || log.isBefore(poll.heartbeat)) {
      return false;
    }
    awaitingLog = null;
    lastReached = poll.began;
    router.reconcile(poll.inventory, poll.streaming, cut);
    caughtUp |= poll.number >= firstToCount;
    return true;
  }

  /** Makes {@link #hasCaughtUp} wait for a survey that has not yet begun. */
  void fallBehind() {
    caughtUp = false;
    firstToCount = surveys;
  }

  /**
   * A time before which the source committed nothing that is still unread. A log with nothing
   * waiting proves nothing, since a source that is cut off looks the same. A heartbeat that has
   * come back does, and so does a commit's time, unless the source's clock is ahead: it is not
   * believed past the start of a survey whose heartbeat is still out.
   */
  Instant readThrough(Instant commitTime) {
    Instant outstanding =
        awaitingLog != null
            ? awaitingLog.began
            : running != null ? lastBegan : session.clock().instant();
    return Collections.max(List.of(lastReached, Collections.min(List.of(commitTime, outstanding))));
  }

  /** Whether the log has been read up to where the source was at the start. */
  boolean hasCaughtUp() {
    return caughtUp;
  }

  /** Why tables that were there at the start could not join yet, although they are expected to. */
  List<String> pending() {
    return pendingSinceStart.values().stream().map(Finding::message).toList();
  }

  OptionalLong retainedLogBytes() {
    return retainedLogBytes;
  }

  Instant retainedLogTime() {
    return retainedLogTime;
  }

  private Supplier<Poll> next() {
    long number = surveys++;
    Instant began = session.clock().instant();
    Map<TableName, String> streaming = router.streaming();
    lastBegan = began;
    Source source = session.source();
    return () ->
        new Poll(
            number,
            began,
            source.discoverTables(),
            source.heartbeat(),
            streaming,
            source.retainedLogBytes(),
            source.logCapBytes(),
            session.clock().instant());
  }

  private void admit(Poll poll) {
    router
        .all()
        .forEach(replicator -> replicator.limitHeldLog(poll.retainedLogBytes, poll.logCapBytes));
    router.admit(poll.inventory);
    Map<TableName, Finding> leftOut = poll.inventory.leftOut();
    pendingSinceStart.keySet().retainAll(leftOut.keySet());
    pendingSinceStart.replaceAll(leftOut::getOrDefault);
    pendingSinceStart.values().removeIf(finding -> !finding.isPending());
    retainedLogBytes = poll.retainedLogBytes;
    retainedLogTime = poll.ended;
    // The oldest one stays, or a log that lags by more than a period would never reach any.
    if (awaitingLog == null) {
      awaitingLog =
          new Poll(
              poll.number,
              poll.began,
              router.inventory(),
              poll.heartbeat,
              poll.streaming,
              retainedLogBytes,
              poll.logCapBytes,
              poll.ended);
    }
  }
}
