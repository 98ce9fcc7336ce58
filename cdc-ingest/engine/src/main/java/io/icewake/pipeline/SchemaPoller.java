package io.icewake.pipeline;

import io.icewake.concurrent.IntervalTimer;
import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.ReplicatorStatus;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint;
import java.time.Instant;
import java.util.Collection;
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
 * <p>The catalog is ahead of the log. Each poll is therefore followed by a heartbeat, and applies
 * to a streaming table only once the log has reached that. The heartbeats also move the position on
 * while all tables are quiet.
 */
final class SchemaPoller {
  private final PipelineSession session;
  private final Settings written;
  private final TableRouter router;
  private final TableRegistry registry;
  private final IntervalTimer timer;
  private final Map<TableName, Finding> pendingSinceStart = new LinkedHashMap<>();
  private @Nullable CompletableFuture<Poll> running;
  private @Nullable Poll awaitingLog;
  private DiscoveredTables awaitingTables = DiscoveredTables.NONE;
  private OptionalLong retainedLogBytes = OptionalLong.empty();
  private Instant retainedLogTime = Instant.EPOCH;
  private long polls;

  /** The number of the first poll that can show that the pipeline has caught up. */
  private long firstToCount;

  /** The barrier that followed such a poll. */
  private @Nullable CompletableFuture<?> caughtUp;

  private int recoveries;
  private Instant lastBegan = Instant.EPOCH;
  private Instant lastReached = Instant.EPOCH;

  /** Sends a barrier, to all tables or only to those that are not still committing. */
  interface Barriers {
    CompletableFuture<?> send(boolean toAll);
  }

  private record Poll(
      long number,
      Instant began,
      DiscoveredTables tables,
      LogPosition heartbeat,
      Map<TableName, TableProgress> following,
      OptionalLong retainedLogBytes,
      OptionalLong logCapBytes,
      Instant ended) {}

  /** Takes the settings as they are written, whatever the source has renamed. */
  SchemaPoller(
      PipelineSession session, Settings written, TableRouter router, TableRegistry registry) {
    this.session = session;
    this.written = written;
    this.router = router;
    this.registry = registry;
    timer = new IntervalTimer(session.clock(), session.settings().commit().schemaPollInterval());
  }

  /** Looks for renames, before the tables of a checkpoint are opened under their stored names. */
  void requireSameNames(List<TableCheckpoint> tables) {
    if (!tables.isEmpty()) {
      TablesRenamedException.throwIfAny(
          written, session, tables, session.source().discoverTables());
    }
  }

  /** Makes the first poll, without which no table can start. */
  void start() {
    Poll first = next().get();
    pendingSinceStart.putAll(first.tables.leftOut());
    admit(first);
  }

  void advance() {
    noteRecoveries();
    if (running == null && timer.fires()) {
      running = session.workers().inBackground(next());
    }
    if (running != null && running.isDone()) {
      router.prune();
      admit(Workers.result(running));
      running = null;
    }
  }

  /** Applies the poll that waits for this position, if one does. Call it between transactions. */
  @SuppressWarnings("FutureReturnValueIgnored") // The inboxes keep a failure for the next step.
  void logReached(LogPosition log, Barriers barriers) {
    Poll poll = awaitingLog;
    if (poll == null || log.isBefore(poll.heartbeat)) {
      return;
    }
    awaitingLog = null;
    lastReached = poll.began;
    noteRecoveries();
    registry.reconcile(awaitingTables, this::listens, poll.following, () -> barriers.send(true));
    // Catching up with the start is worth a commit at once, and is what `run --once` waits for.
    if (caughtUp == null && poll.number >= firstToCount) {
      caughtUp = barriers.send(true);
    } else if (caughtUp == null) {
      barriers.send(false);
    }
  }

  /**
   * A time before which the source committed nothing that is still unread. A log with nothing
   * waiting proves nothing, since a source that is cut off looks the same. A heartbeat that has
   * come back does, and so does a commit's time, unless the source's clock is ahead: it is not
   * believed past the start of a poll whose heartbeat is still out.
   */
  Instant readThrough(Instant commitTime) {
    Instant outstanding =
        awaitingLog != null
            ? awaitingLog.began
            : running != null ? lastBegan : session.clock().instant();
    return Collections.max(List.of(lastReached, Collections.min(List.of(commitTime, outstanding))));
  }

  /** Whether the log is committed up to where the source was at the start, and these are copied. */
  boolean hasCaughtUp(Collection<ReplicatorHandle> tables) {
    // In this order, since each shows in a table's status before the one ahead of it is done.
    boolean done =
        caughtUp != null
            && Workers.hasSucceeded(caughtUp)
            && tables.stream().noneMatch(one -> one.status().awaitsCopy());
    noteRecoveries();
    return done && caughtUp != null;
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

  /** A table that starts again from its last commit loses what polls have told it since. */
  private void noteRecoveries() {
    // In this order, since a table's count has risen by the time that it is back.
    boolean recovering = router.any(status -> status.isRecovering() && !status.isOutrun());
    int sum = router.recoveries();
    if (recovering || sum != recoveries) {
      recoveries = sum;
      caughtUp = null;
      firstToCount = polls;
    }
  }

  /** A table that hangs is spared the polls that nobody waits for, or they would fill the heap. */
  private boolean listens(ReplicatorHandle table) {
    return caughtUp == null || !table.isOverdue();
  }

  private Supplier<Poll> next() {
    long number = polls++;
    Instant began = session.clock().instant();
    Map<TableName, TableProgress> following = registry.following();
    lastBegan = began;
    Source source = session.source();
    List<TableCheckpoint> entries =
        router.statuses().stream().map(ReplicatorStatus::checkpoint).toList();
    return () -> {
      DiscoveredTables tables = source.discoverTables();
      TablesRenamedException.throwIfAny(written, session, entries, tables);
      return new Poll(
          number,
          began,
          tables,
          source.heartbeat(),
          following,
          source.retainedLogBytes(),
          source.logCapBytes(),
          session.clock().instant());
    };
  }

  private void admit(Poll poll) {
    OptionalLong retained = poll.retainedLogBytes;
    OptionalLong cap = poll.logCapBytes;
    DiscoveredTables reviewed =
        registry.admit(
            poll.tables, this::listens, table -> table.copies().limitHeldLog(retained, cap));
    Map<TableName, Finding> leftOut = poll.tables.leftOut();
    if (pendingSinceStart.keySet().retainAll(leftOut.keySet()) && caughtUp != null) {
      // A table that has joined shows as copying only once it has heard of this poll.
      caughtUp = CompletableFuture.allOf(caughtUp, router.drain());
    }
    pendingSinceStart.replaceAll(leftOut::getOrDefault);
    pendingSinceStart.values().removeIf(finding -> !finding.isPending());
    retainedLogBytes = retained;
    retainedLogTime = poll.ended;
    // The oldest one stays, or a log that lags by more than a period would never reach any.
    if (awaitingLog == null) {
      awaitingLog = poll;
      awaitingTables = reviewed;
    }
  }
}
