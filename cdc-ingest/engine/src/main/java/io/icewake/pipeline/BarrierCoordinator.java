package io.icewake.pipeline;

import io.icewake.concurrent.IntervalTimer;
import io.icewake.concurrent.Workers;
import io.icewake.maintenance.MaintenanceScheduler;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.TableReplicator;
import io.icewake.source.LogPosition;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Published;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Puts barriers in the tables' inboxes. A table that reaches one commits its changes up to there.
 *
 * <p>A checkpoint barrier goes to every table, and the checkpoint moves to it once all have passed
 * it. While one is under way, further barriers go only to the tables that have no barrier before
 * them. So quick tables keep their interval, and a slow one never has a queue of commits to make.
 */
final class BarrierCoordinator {
  /** After this, the others may have expired the snapshots that agree with a table that hangs. */
  private static final Duration OVERDUE = Duration.ofMinutes(1);

  private final Clock clock;
  private final TableRouter router;
  private final MaintenanceScheduler maintenance;
  private final Queue<Barrier> underWay = new ArrayDeque<>();
  private final Queue<ReplicatorHandle> committed = new ConcurrentLinkedQueue<>();
  private Barrier passed;
  private final List<CompletableFuture<?>> sent = new ArrayList<>();
  private boolean hasNewCommits;
  private Instant lastCommit = Instant.EPOCH;
  private boolean lastWentToAll = true;

  /** A checkpoint barrier, with each table's last commit as that table passed it. */
  private record Barrier(
      LogPosition position,
      CompletableFuture<?> done,
      Map<TableName, Published> commits,
      IntervalTimer overdue) {}

  BarrierCoordinator(
      TableRouter router, MaintenanceScheduler maintenance, LogPosition start, Clock clock) {
    this.clock = clock;
    this.router = router;
    this.maintenance = maintenance;
    passed =
        new Barrier(
            start,
            CompletableFuture.completedFuture(true),
            Map.of(),
            new IntervalTimer(clock, OVERDUE));
  }

  /**
   * Sends a barrier. Call it between transactions.
   *
   * @param asOf it follows all that the source had committed by then
   * @param toAll makes it a checkpoint barrier, even while another is under way
   * @param ownerCheck is asked, at most once, for what must succeed before any table commits
   * @return done once the tables that got it have passed it
   */
  CompletableFuture<?> send(
      LogPosition position,
      Instant asOf,
      boolean toAll,
      Supplier<CompletableFuture<?>> ownerCheck) {
    boolean checkpoint = toAll || underWay.isEmpty();
    Map<TableName, Published> commits = new ConcurrentHashMap<>();
    List<CompletableFuture<?>> passes = new ArrayList<>();
    CompletableFuture<?> isOwner = null;
    for (List<ReplicatorHandle> tables : router.cascadeGroups()) {
      ReplicatorHandle first = tables.get(0);
      if (tables.size() == 1 && first.passAtRest(position, asOf)) {
        Optional.ofNullable(first.status().checkpoint().published())
            .ifPresent(last -> commits.put(first.name(), last));
        continue;
      }
      if (!checkpoint && tables.stream().anyMatch(ReplicatorHandle::isCommitting)) {
        continue;
      }
      if (tables.stream().anyMatch(ReplicatorHandle::mayHaveChanges)) {
        isOwner = isOwner == null ? ownerCheck.get() : isOwner;
        tables.forEach(ReplicatorHandle::prepareCommit);
        first.inbox().waitFor(isOwner);
      }
      passes.add(
          ReplicatorHandle.submitBarrier(
              tables,
              group -> {
                List<TableName> changed = group.passBarrier(position, asOf);
                tables.stream().filter(one -> changed.contains(one.name())).forEach(committed::add);
                for (TableReplicator table : group.tables()) {
                  table.published().ifPresent(last -> commits.put(table.name(), last));
                }
              }));
    }
    CompletableFuture<?> done =
        CompletableFuture.allOf(passes.toArray(CompletableFuture<?>[]::new));
    if (checkpoint) {
      underWay.add(new Barrier(position, done, commits, new IntervalTimer(clock, OVERDUE)));
    }
    lastWentToAll = checkpoint;
    sent.add(done);
    return done;
  }

  /** Takes note of what the tables have done. Returns whether that is worth a checkpoint now. */
  boolean advance() {
    boolean ended = sent.removeIf(Workers::hasSucceeded);
    while (!underWay.isEmpty() && Workers.hasSucceeded(underWay.element().done)) {
      passed = underWay.remove();
    }
    for (ReplicatorHandle table; (table = committed.poll()) != null; ) {
      maintenance.committed(table);
      hasNewCommits = true;
      lastCommit = clock.instant();
    }
    boolean worthStoring = ended && hasNewCommits;
    hasNewCommits &= !ended || !sent.isEmpty();
    return worthStoring;
  }

  /** When a table's commit was last seen to have ended. */
  Instant lastCommit() {
    return lastCommit;
  }

  boolean lastWentToAll() {
    return lastWentToAll;
  }

  boolean isUnderWay() {
    return !underWay.isEmpty();
  }

  /** The last barrier that every table has passed. */
  LogPosition position() {
    return passed.position;
  }

  /**
   * A table's latest commit, which names its snapshot at {@link #position} if it has moved on
   * since. So the checkpoint has snapshots that agree, although a slow table is never level with
   * the rest.
   */
  @Nullable Published withSnapshotAtCheckpoint(TableCheckpoint table) {
    Published latest = table.published();
    Published then = passed.commits.get(table.source());
    if (latest == null || then == null || latest.equals(then)) {
      return latest;
    }
    String position = position().text();
    if (latest.through() == null
        || position.equals(latest.through())
        || !position.equals(then.through())
        || (isUnderWay() && underWay.element().overdue.isDue())) {
      return latest;
    }
    return latest.withEarlier(new Published.Earlier(position, then.snapshotId()));
  }
}
