package io.icewake.pipeline;

import io.icewake.concurrent.Workers;
import io.icewake.maintenance.MaintenanceScheduler;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.TableReplicator;
import io.icewake.source.LogPosition;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Published;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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
  private final TableRouter router;
  private final MaintenanceScheduler maintenance;
  private final Queue<Barrier> underWay = new ArrayDeque<>();
  private final Queue<ReplicatorHandle> committed = new ConcurrentLinkedQueue<>();
  private Barrier passed;
  private boolean hasNewCommits;

  /** A checkpoint barrier, with each table's last commit as that table passed it. */
  private record Barrier(
      LogPosition position, CompletableFuture<?> done, Map<TableName, Published> commits) {}

  BarrierCoordinator(TableRouter router, MaintenanceScheduler maintenance, LogPosition start) {
    this.router = router;
    this.maintenance = maintenance;
    passed = new Barrier(start, CompletableFuture.completedFuture(true), Map.of());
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
      if (!checkpoint && tables.stream().anyMatch(ReplicatorHandle::isCommitting)) {
        continue;
      }
      if (tables.stream().anyMatch(ReplicatorHandle::mayHaveChanges)) {
        isOwner = isOwner == null ? ownerCheck.get() : isOwner;
        tables.get(0).flush();
        tables.get(0).inbox().waitFor(isOwner);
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
      underWay.add(new Barrier(position, done, commits));
    }
    return done;
  }

  /** Takes note of what the tables have done. Returns whether that is worth a checkpoint now. */
  boolean advance() {
    boolean moved = false;
    while (!underWay.isEmpty() && Workers.hasSucceeded(underWay.element().done)) {
      passed = underWay.remove();
      moved = true;
    }
    for (ReplicatorHandle table; (table = committed.poll()) != null; ) {
      maintenance.committed(table);
      hasNewCommits = true;
    }
    boolean worthStoring = moved && hasNewCommits;
    hasNewCommits &= !moved || !underWay.isEmpty();
    return worthStoring;
  }

  boolean isUnderWay() {
    return !underWay.isEmpty();
  }

  /** The last barrier that every table has passed. */
  LogPosition position() {
    return passed.position;
  }

  /**
   * A table's commit as of {@link #position}, so that the checkpoint names snapshots that agree. A
   * restart finds the later commits in the table itself. A table that was not level with that
   * barrier, or has been copied or stopped since, keeps its latest commit.
   */
  @Nullable Published asOfCheckpoint(TableCheckpoint table) {
    Published latest = table.published();
    Published then = passed.commits.get(table.source());
    if (latest == null
        || then == null
        || latest.through() == null
        || !latest.copy().equals(then.copy())
        || !position().text().equals(then.through())) {
      return latest;
    }
    return latest.position().equals(then.position()) ? latest.withThrough(then.through()) : then;
  }
}
