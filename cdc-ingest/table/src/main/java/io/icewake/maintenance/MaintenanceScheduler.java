package io.icewake.maintenance;

import io.icewake.apply.TableFailures;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.failure.Failures;
import io.icewake.failure.Problem;
import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.TableWriter;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the tables' maintenance jobs in the background, one at a time and each table in turn. One
 * thread calls it, and never waits in it.
 *
 * <p>A turn has three steps. The table plans a job on its own thread, a worker runs the job, and
 * the table publishes it. {@link #advance} only polls their futures. A table that is slow to take
 * its step keeps its turn, but soon stops holding up those of the others.
 */
public final class MaintenanceScheduler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MaintenanceScheduler.class);
  private static final Duration IDLE_REFRESH = Duration.ofSeconds(15);
  private static final Duration AFTER_FAILURE = Duration.ofMinutes(1);
  private static final Duration LONGEST_THROTTLE = Duration.ofMillis(200);
  private static final Duration SLOW_TABLE = Duration.ofSeconds(2);

  private enum Step {
    PLAN,
    RUN,
    PUBLISH,
    ABANDON
  }

  private record Planned(TableWriter writer, MaintenanceJob job) {}

  private record Failure(String message, Instant retryAt) {}

  private final Settings settings;
  private final Workers workers;
  private final Clock clock;
  private final boolean automatic;
  private final IntervalTimer idleRefreshes;

  /** For each table whose turn is due, whether it is idle. A commit refreshes the others. */
  private final Map<MaintainedTable, Boolean> due = new LinkedHashMap<>();

  /** For each table to compact, whether it was asked for again while it may have been under way. */
  private final Map<MaintainedTable, Boolean> compactions = new LinkedHashMap<>();

  private final Map<MaintainedTable, Turn> turns = new LinkedHashMap<>();
  private final Map<MaintainedTable, Failure> failures = new WeakHashMap<>();
  private boolean compactedLast;
  private volatile boolean ingestionIsBehind;

  /** Unless it is {@code automatic}, it runs only the jobs that {@link #compact} asks for. */
  public MaintenanceScheduler(Settings settings, Workers workers, Clock clock, boolean automatic) {
    this.settings = settings;
    this.workers = workers;
    this.clock = clock;
    this.automatic = automatic;
    idleRefreshes = new IntervalTimer(clock, IDLE_REFRESH);
  }

  /** Does all of a table's maintenance that is due, on this thread. */
  public static void runToEnd(TableWriter writer, Settings settings, boolean thorough) {
    for (Planned next; (next = plan(writer, settings, thorough)) != null; ) {
      try {
        next.job.run(() -> {});
        writer.finishMaintenance(next.job);
      } finally {
        next.job.abandon();
      }
    }
  }

  public void committed(MaintainedTable table) {
    due.putIfAbsent(table, false);
  }

  /** Asks for thorough jobs on a table, after which {@link #isCompacting} turns false. */
  public void compact(MaintainedTable table) {
    compactions.put(table, isCompacting(table));
    failures.remove(table);
  }

  public boolean isCompacting(MaintainedTable table) {
    return compactions.containsKey(table);
  }

  public Optional<String> lastFailure(MaintainedTable table) {
    return Optional.ofNullable(failures.get(table)).map(Failure::message);
  }

  /**
   * Moves the turns on, and starts at most one, since each may cost a call to the catalog.
   *
   * @param tables those to refresh and maintain now and then, even with no commit
   * @param behind whether ingestion has a backlog, for which a running job is throttled
   */
  public void advance(Collection<? extends MaintainedTable> tables, boolean behind) {
    ingestionIsBehind = behind;
    if (idleRefreshes.fires()) {
      tables.forEach(table -> due.put(table, true));
    }
    List.copyOf(turns.values()).forEach(Turn::advance);
    if (turns.values().stream().allMatch(Turn::waitsForSlowTable)) {
      startNext();
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Files that cannot be deleted are orphans.
  public void close() {
    for (Turn turn : turns.values()) {
      turn.cancelled = true;
      turn.pending.whenComplete((result, failure) -> turn.abandon());
    }
  }

  private void startNext() {
    Optional<MaintainedTable> requested = first(compactions.keySet().stream());
    Optional<MaintainedTable> routine =
        first(due.keySet().stream().filter(table -> !isCompacting(table)));
    // A large table's thorough jobs take long, and the other tables must not wait for the last.
    compactedLast = requested.isPresent() && (routine.isEmpty() || !compactedLast);
    (compactedLast ? requested : routine)
        .map(table -> new Turn(table, compactedLast))
        .ifPresent(Turn::start);
  }

  private Optional<MaintainedTable> first(Stream<MaintainedTable> tables) {
    return tables.filter(table -> !turns.containsKey(table)).findFirst();
  }

  private static @Nullable Planned plan(TableWriter writer, Settings settings, boolean thorough) {
    MaintenanceOptions limits =
        new MaintenanceOptions(
            settings.maintenance().keepSnapshots(),
            settings.maintenance().maxSnapshots(),
            settings.commit().bufferBytes() / 2,
            settings.maintenance().keepForConsumers());
    return writer
        .planMaintenance(limits, thorough)
        .map(job -> new Planned(writer, job))
        .orElse(null);
  }

  private final class Turn {
    private final MaintainedTable table;
    private final boolean thorough;
    private final IntervalTimer patience = new IntervalTimer(clock, SLOW_TABLE);
    private Step step = Step.PLAN;
    private CompletableFuture<?> pending = CompletableFuture.completedFuture(null);
    private volatile @Nullable Planned planned;
    private volatile boolean cancelled;
    private volatile boolean published;

    Turn(MaintainedTable table, boolean thorough) {
      this.table = table;
      this.thorough = thorough;
    }

    void start() {
      boolean idle = Boolean.TRUE.equals(due.remove(table));
      Failure last = failures.get(table);
      boolean plans =
          thorough || (automatic && (last == null || !clock.instant().isBefore(last.retryAt)));
      if (idle || plans) {
        turns.put(table, this);
        pending =
            table.withWriter(
                writer -> {
                  if (idle) {
                    writer.refresh();
                  }
                  planned = plans ? plan(writer, settings, thorough) : null;
                });
        advance();
      }
    }

    boolean waitsForSlowTable() {
      return step != Step.RUN && !pending.isDone() && patience.isDue();
    }

    void advance() {
      boolean done = pending.isDone();
      Planned work = planned;
      // A new copy makes a compaction useless, and may reuse files that a sweep takes for orphans.
      if (work != null && !table.acceptsMaintenance()) {
        cancelled = true;
      }
      if (!done) {
        return;
      }
      if (work == null) {
        turns.remove(table);
        if (thorough && Boolean.TRUE.equals(compactions.remove(table))) {
          compactions.put(table, false);
        }
      } else if (step == Step.ABANDON) {
        turns.remove(table);
        Workers.result(pending);
      } else if (step == Step.RUN) {
        publish(work);
      } else if (step == Step.PUBLISH) {
        end();
        failures.remove(table);
        committed(table);
      } else if (cancelled) {
        end();
      } else if (turns.values().stream().noneMatch(other -> other.step == Step.RUN)) {
        step = Step.RUN;
        pending = workers.inBackground(() -> run(work.job));
      }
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
              workers.rest(Duration.ofNanos(Math.min(2 * worked, LONGEST_THROTTLE.toNanos())));
            }
            resumed[0] = System.nanoTime();
          });
      return true;
    }

    @SuppressWarnings("ReferenceEquality") // A job belongs to the very writer that planned it.
    private void publish(Planned work) {
      try {
        Workers.result(pending);
      } catch (RuntimeException e) {
        end();
        compactions.remove(table);
        if (!cancelled) {
          failed(e);
        }
        return;
      }
      step = Step.PUBLISH;
      patience.restart();
      pending =
          table.withWriter(
              writer -> {
                if (writer == work.writer) {
                  writer.finishMaintenance(work.job);
                  published = true;
                }
              });
      advance();
    }

    private void failed(RuntimeException failure) {
      String message =
          "Maintenance of %s failed: %s"
              .formatted(table.name(), TableFailures.describe(failure, settings.target()));
      LOG.warn(
          "{} It will be tried again.",
          new Problem(Failures.problem(failure).code(), message + ".", ""));
      failures.put(table, new Failure(message, clock.instant().plus(AFTER_FAILURE)));
    }

    /** A worker deletes an unpublished job's files, since the store may be why the job failed. */
    private void end() {
      if (published) {
        turns.remove(table);
      } else {
        step = Step.ABANDON;
        pending = workers.inBackground(this::abandon);
      }
    }

    boolean abandon() {
      Optional.ofNullable(planned).ifPresent(work -> work.job.abandon());
      return true;
    }
  }
}
