package io.icewake.pipeline;

import io.icewake.apply.WriterSettings;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.TableReplicator;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.TableWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the tables' maintenance jobs in the background, one at a time and each table in turn. */
public final class MaintenanceScheduler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MaintenanceScheduler.class);
  private static final Duration IDLE_VISIT = Duration.ofSeconds(15);
  private static final Duration AFTER_FAILURE = Duration.ofMinutes(1);
  private static final Duration LONGEST_REST = Duration.ofMillis(200);

  private final PipelineSession session;
  private final MaintenanceOptions options;
  private final boolean automatic;
  private final Set<TableReplicator> due = new LinkedHashSet<>();

  /** For each table to compact, whether it was asked for again while it may have been under way. */
  private final Map<TableReplicator, Boolean> thorough = new LinkedHashMap<>();

  private final Map<TableReplicator, Instant> resting = new HashMap<>();
  private final Map<TableReplicator, String> failures = new HashMap<>();
  private final IntervalTimer idleVisits;
  private @Nullable Running running;
  private volatile boolean ingestionIsBehind;
  private volatile boolean cancelled;

  private record Running(
      TableReplicator mirror,
      TableWriter writer,
      MaintenanceJob job,
      CompletableFuture<Boolean> done) {}

  MaintenanceScheduler(PipelineSession session, boolean automatic) {
    this.session = session;
    this.automatic = automatic;
    options = WriterSettings.maintenanceOptions(session.settings());
    idleVisits = new IntervalTimer(session.clock(), IDLE_VISIT);
  }

  /** Does all of a table's maintenance that is due, on this thread. */
  public static void runToEnd(TableWriter writer, Settings settings, boolean thorough) {
    while (true) {
      MaintenanceJob job =
          writer
              .planMaintenance(WriterSettings.maintenanceOptions(settings), thorough)
              .orElse(null);
      if (job == null) {
        return;
      }
      try {
        job.run(() -> {});
        writer.finishMaintenance(job);
      } finally {
        job.abandon();
      }
    }
  }

  /** Slows a running job until the next {@link #advance}, since readers wait for a commit. */
  void throttle() {
    ingestionIsBehind = true;
  }

  void committed(TableReplicator replicator) {
    due.add(replicator);
  }

  /** Asks for a thorough job on a table, after which {@link #isCompacting} turns false. */
  void compact(TableReplicator replicator) {
    thorough.put(replicator, thorough.containsKey(replicator));
    failures.remove(replicator);
  }

  boolean isCompacting(TableReplicator replicator) {
    return thorough.containsKey(replicator);
  }

  Optional<String> lastFailure(TableReplicator replicator) {
    return Optional.ofNullable(failures.get(replicator));
  }

  /** Hands over a finished job, and starts the next. */
  void advance(Collection<TableReplicator> mirrors, boolean behind) {
    ingestionIsBehind = behind;
    if (idleVisits.fires()) {
      due.addAll(mirrors);
    }
    // A new copy makes a compaction useless, and may reuse files that a sweep takes for orphans.
    if (running != null && !running.mirror.isFollowing()) {
      cancelled = true;
    }
    if (running != null && running.done.isDone()) {
      Running finished = running;
      running = null;
      finish(finished);
      cancelled = false;
      // A large table's thorough jobs take long, and the other tables must not wait for the last.
      if (isCompacting(finished.mirror)) {
        due.stream()
            .filter(replicator -> !isCompacting(replicator))
            .findFirst()
            .ifPresent(this::visit);
      }
    }
    if (running == null && !thorough.isEmpty()) {
      TableReplicator next = thorough.keySet().iterator().next();
      if (!start(next, true) && Boolean.TRUE.equals(thorough.remove(next))) {
        thorough.put(next, false);
      }
    }
    // One table at each step, since a visit costs a call to the catalog.
    if (running == null && !due.isEmpty()) {
      visit(due.iterator().next());
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Files that cannot be deleted are orphans.
  public void close() {
    cancelled = true;
    if (running != null) {
      MaintenanceJob job = running.job;
      running.done.whenComplete((result, failure) -> job.abandon());
    }
  }

  private void visit(TableReplicator replicator) {
    due.remove(replicator);
    replicator.withWriter(TableWriter::refresh);
    if (automatic
        && !session.clock().instant().isBefore(resting.getOrDefault(replicator, Instant.MIN))) {
      start(replicator, false);
    }
  }

  private boolean start(TableReplicator replicator, boolean all) {
    due.remove(replicator);
    replicator.withWriter(
        writer ->
            writer
                .planMaintenance(options, all)
                .ifPresent(
                    job ->
                        running =
                            new Running(
                                replicator,
                                writer,
                                job,
                                session.workers().inBackground(() -> run(job)))));
    return running != null;
  }

  private boolean run(MaintenanceJob job) {
    long[] resumed = {System.nanoTime()};
    job.run(
        () -> {
          if (cancelled) {
            throw new CancellationException();
          }
          if (ingestionIsBehind) {
            // A third of one processor, so that jobs still end while a backlog is drained.
            long worked = System.nanoTime() - resumed[0];
            session.workers().rest(Duration.ofNanos(Math.min(2 * worked, LONGEST_REST.toNanos())));
          }
          resumed[0] = System.nanoTime();
        });
    return true;
  }

  @SuppressWarnings("ReferenceEquality") // A job belongs to the very writer that planned it.
  private void finish(Running finished) {
    TableReplicator replicator = finished.mirror;
    try {
      Workers.result(finished.done);
    } catch (RuntimeException e) {
      finished.job.abandon();
      failed(replicator, e);
      return;
    }
    replicator.withWriter(
        writer -> {
          if (writer == finished.writer) {
            writer.finishMaintenance(finished.job);
          }
        });
    finished.job.abandon();
    failures.remove(replicator);
    due.add(replicator);
  }

  private void failed(TableReplicator replicator, RuntimeException failure) {
    thorough.remove(replicator);
    if (cancelled || replicator.phase() != Phase.STREAMING) {
      return;
    }

    String message =
        "Maintenance of %s failed: %s".formatted(replicator.name(), session.describe(failure));
    LOG.warn("{}. It will be tried again.", message);
    failures.put(replicator, message);
    resting.put(replicator, session.clock().instant().plus(AFTER_FAILURE));
  }
}
