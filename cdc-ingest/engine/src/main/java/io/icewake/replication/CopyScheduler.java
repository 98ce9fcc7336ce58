package io.icewake.replication;

import io.icewake.concurrent.IntervalTimer;
import io.icewake.concurrent.Workers;
import io.icewake.config.SourceSettings;
import io.icewake.source.SourceSnapshot;
import io.icewake.state.PartialCopy;
import io.icewake.state.TableCheckpoint.Phase;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Gathers the tables that wait for a copy, and copies each such batch from one snapshot: first the
 * small tables side by side, and then each other table on all connections. Tables that are not
 * finished within a leg's time wait for the next batch.
 */
public final class CopyScheduler implements AutoCloseable {
  /** Two, so that a small table need not wait for a huge one. */
  private static final int MAX_BATCHES = 2;

  /** Most of them are waiting for the catalog or the store. */
  private static final int SMALL_TABLES_AT_ONCE = 32;

  /** How long a batch waits for tables that may be about to join it. */
  private static final Duration GATHERING = Duration.ofMillis(500);

  /** How long a snapshot is read from. A slow copy loses less by a new one, and a long copy too. */
  private static final Duration SHORTEST_LEG = Duration.ofSeconds(20);

  private static final Duration SHORTEST_THROTTLED_LEG = Duration.ofSeconds(8);
  private static final Duration LONGEST_LEG = Duration.ofMinutes(1);

  /** Under {@code source.copy-rate}, a table that takes longer than this is not read in one go. */
  private static final int SMALL_TABLE_SECONDS = 2;

  private final PipelineSession session;
  private final Supplier<CompletableFuture<?>> checkpoint;
  private CompletableFuture<?> storing = CompletableFuture.completedFuture(null);
  private final List<CopyBatch> batches = new ArrayList<>();
  private final IntervalTimer gathering;
  private Set<String> keptFiles = Set.of();

  /** Takes a way to store the checkpoint, which must name a copy before that is published. */
  public CopyScheduler(PipelineSession session, Supplier<CompletableFuture<?>> checkpoint) {
    this.session = session;
    this.checkpoint = checkpoint;
    gathering = new IntervalTimer(session.clock(), GATHERING);
  }

  /** The part of {@code commit.buffer} that copies are using. */
  public long reservedBytes() {
    return batches.size() * batchBytes();
  }

  public boolean isBusy() {
    return !batches.isEmpty();
  }

  /** Starts what can be started. */
  public void advance(Collection<ReplicatorHandle> tables) {
    batches.removeIf(CopyBatch::advance);
    List<TableCopy> waiting = new ArrayList<>();
    Set<String> kept = new HashSet<>();
    for (ReplicatorHandle table : tables) {
      Optional.ofNullable(table.status().checkpoint().partialCopy())
          .map(PartialCopy::kept)
          .ifPresent(rows -> kept.add(rows.files()));
      TableCopy copy = table.status().copy();
      if (copy != null && isWaiting(copy)) {
        waiting.add(copy);
      }
    }
    if (!keptFiles.containsAll(kept) && storing.isDone()) {
      storing = checkpoint.get();
      keptFiles = kept;
    }
    if (waiting.isEmpty()) {
      gathering.restart();
    } else if (batches.size() < MAX_BATCHES
        && (gathering.isDue() || !isAnyComing(tables, Set.copyOf(waiting)))) {
      batches.add(new CopyBatch(waiting));
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Closing the source ends any that is left.
  public void close() {
    batches.forEach(batch -> batch.snapshot.thenAccept(SourceSnapshot::close));
  }

  private boolean isAnyComing(Collection<ReplicatorHandle> tables, Set<TableCopy> waiting) {
    for (ReplicatorHandle table : tables) {
      if (table.hasPendingCommand()) {
        return true;
      }
      ReplicatorStatus status = table.status();
      TableCopy copy = status.copy();
      if (copy == null
          ? status.phase() == Phase.COPYING && status.needsTurn()
          : !waiting.contains(copy) && isWaiting(copy)) {
        return true;
      }
    }
    return false;
  }

  private boolean isWaiting(TableCopy copy) {
    return copy.needsSnapshot() && batches.stream().noneMatch(batch -> batch.copies.contains(copy));
  }

  private IntervalTimer legTimer(List<TableCopy> copies) {
    Instant began = Collections.min(copies.stream().map(copy -> copy.plan().began()).toList());
    Duration shortest =
        session.settings().source().copyRate().isPresent() ? SHORTEST_THROTTLED_LEG : SHORTEST_LEG;
    Duration share = Duration.between(began, session.clock().instant()).dividedBy(20);
    return new IntervalTimer(
        session.clock(),
        Collections.min(List.of(LONGEST_LEG, Collections.max(List.of(shortest, share)))));
  }

  private long batchBytes() {
    return session.settings().commit().bufferBytes() / (2 * MAX_BATCHES);
  }

  private final class CopyBatch {
    private final Set<TableCopy> copies;
    private final CompletableFuture<SourceSnapshot> snapshot;

    /** What the next reading waits for: at first, the checkpoint that names the copies. */
    private CompletableFuture<?> reading = checkpoint.get();

    CopyBatch(List<TableCopy> copies) {
      this.copies = new LinkedHashSet<>(copies);
      snapshot = session.workers().inBackground(this::openSnapshot);
    }

    /**
     * A copy is published once the log has passed its snapshot, which a quiet log is slow to do.
     */
    private SourceSnapshot openSnapshot() {
      SourceSnapshot opened = session.source().openSnapshot();
      try {
        session.source().heartbeat();
        return opened;
      } catch (RuntimeException e) {
        opened.close();
        throw e;
      }
    }

    /** Reads the copies that are prepared, so that none waits for a slow table. True at the end. */
    boolean advance() {
      if (!Workers.hasSucceeded(snapshot) || !Workers.hasSucceeded(reading)) {
        return false;
      }
      if (copies.isEmpty()) {
        return true;
      }
      SourceSnapshot opened = Workers.result(snapshot);
      copies.forEach(copy -> copy.snapshotOpened(opened.position()));
      List<TableCopy> ready =
          copies.stream()
              .filter(copy -> copy.isPrepared() || copy.isAbandoned())
              .sorted(Comparator.comparingInt(TableCopy::legsMissed).reversed())
              .toList();
      ready.forEach(copies::remove);
      if (!ready.isEmpty()) {
        boolean last = copies.isEmpty();
        reading = session.workers().inBackground(() -> read(ready, opened, last));
      }
      return false;
    }

    private boolean read(List<TableCopy> ready, SourceSnapshot opened, boolean last) {
      BooleanSupplier isOver = legTimer(ready)::isDue;
      if (ready.size() > 1) {
        SourceSettings source = session.settings().source();
        long bytes =
            Math.min(
                batchBytes(), source.copyRate().orElse(batchBytes()) * 2 * SMALL_TABLE_SECONDS);
        SmallScans scans = new SmallScans(opened, source.copyThreads(), bytes, session.clock());
        List<Runnable> readings =
            ready.stream().<Runnable>map(copy -> () -> copy.readIfSmall(scans, isOver)).toList();
        session.workers().inParallel(readings, SMALL_TABLES_AT_ONCE);
      }
      ready.forEach(copy -> copy.read(opened, batchBytes(), isOver));
      if (last) {
        opened.close();
      }
      ready.forEach(TableCopy::finish);
      return true;
    }
  }
}
