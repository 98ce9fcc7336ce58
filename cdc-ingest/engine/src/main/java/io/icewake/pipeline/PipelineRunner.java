package io.icewake.pipeline;

import static java.util.Objects.requireNonNull;

import io.icewake.apply.Inbox;
import io.icewake.catalog.CatalogSecrets;
import io.icewake.check.StartupChecks;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.failure.Failures;
import io.icewake.failure.OutageException;
import io.icewake.failure.Problem;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.state.PipelineLease;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import io.icewake.text.Units;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a pipeline on the calling thread, and starts it again after each outage. */
public final class PipelineRunner {
  private static final Logger LOG = LoggerFactory.getLogger(PipelineRunner.class);
  private static final Duration REPORT_PERIOD = Duration.ofMillis(250);
  private static final Duration MAX_REPORT_PERIOD = Duration.ofSeconds(5);

  /** How long a stop waits for the end of the source transaction that is being read. */
  private static final Duration LAST_BARRIER_WAIT = Duration.ofSeconds(5);

  private final PipelineContext context;
  private final PipelineLease lease;
  private final OutageRetry retries;
  private final Wait wait;
  private final CountDownLatch stopping = new CountDownLatch(1);
  private final AtomicLong steps = new AtomicLong();
  private volatile Inbox.@Nullable RunningTask oldestTask;
  private Settings settings;
  private boolean checked;

  /** Held back while a table is missing, since a rename that the start finds would outdate them. */
  private List<Finding> warnings = List.of();

  private volatile PipelineState state = PipelineState.EMPTY;
  private volatile @Nullable Problem trouble;

  /** The wait between two attempts, as {@link CountDownLatch#await(long, TimeUnit)} does it. */
  public interface Wait {
    boolean until(CountDownLatch stopping, long time, TimeUnit unit) throws InterruptedException;
  }

  public PipelineRunner(PipelineContext context) {
    this(context, PipelineOwner.thisProcess(context.clock()), CountDownLatch::await);
  }

  /** A runner that stands for another process and waits in its own way, as a simulated one does. */
  public PipelineRunner(PipelineContext context, PipelineOwner self, Wait wait) {
    this.context = context;
    this.wait = wait;
    settings = context.settings();
    lease =
        new PipelineLease(
            new StateTable(context.catalog(), context.settings().name()), self, context.clock());
    retries =
        new OutageRetry(
            context.settings().retry().giveUpAfter(), context.settings().target(), context.clock());
  }

  /**
   * Runs until {@link #stop}.
   *
   * @param once ends as soon as the pipeline has caught up with the source as it was at the start
   * @return the last state
   */
  public PipelineState run(boolean once) {
    try {
      while (!isStopping()) {
        try {
          if (attemptWithRenames(once)) {
            break;
          }
        } catch (RuntimeException e) {
          if (Failures.kind(e) != Failures.Kind.OUTAGE) {
            throw e;
          }
          waitToRetry(e);
        }
      }
      return state;
    } finally {
      ifPossible(lease::release);
    }
  }

  /** Asks {@link #run} to commit what it has and return. Any thread may call it. */
  public void stop() {
    stopping.countDown();
  }

  public boolean isStopping() {
    return stopping.getCount() == 0;
  }

  /** The pipeline's state, a few seconds old at most while it runs. Any thread may call it. */
  public PipelineState state() {
    return state;
  }

  /** The outage that the pipeline is waiting out, if any. Any thread may call it. */
  public Optional<Problem> trouble() {
    return Optional.ofNullable(trouble);
  }

  /**
   * Rises while the pipeline's loop turns or retries, unless a table is still at the same task. It
   * is 0 until the first start. Any thread may call it.
   */
  public long steps() {
    return steps.get();
  }

  /** The thread of the table that keeps {@link #steps} from rising, if one does. */
  public Optional<Thread> busyThread() {
    return Optional.ofNullable(oldestTask).map(Inbox.RunningTask::thread);
  }

  private boolean attemptWithRenames(boolean once) {
    try {
      return attempt(once);
    } catch (TablesRenamedException e) {
      settings = context.settings(e.store(context.catalog(), lease));
      checked &= warnings.isEmpty();
      return false;
    }
  }

  /** Returns false if the pipeline must start again, to read a failing table's events anew. */
  private boolean attempt(boolean once) {
    try (Pipeline pipeline = Pipeline.start(context, settings, checkedSource(), lease, once)) {
      retries.started();
      logWarnings();
      state = pipeline.state();
      LOG.info(
          "{} {} into {}",
          trouble == null ? "Mirroring" : "Connected again, mirroring",
          Units.count(state.tables().stream().filter(TableCheckpoint::isActive).count(), "table"),
          context.settings().target().warehouse());
      trouble = null;
      IntervalTimer reports = reportTimer();
      while (!isStopping() && !(once && pipeline.hasCaughtUp())) {
        if (pipeline.needsLogAgain()) {
          pipeline.finishTransaction(LAST_BARRIER_WAIT);
          pipeline.storeCheckpoint(LAST_BARRIER_WAIT);
          state = pipeline.state();
          return false;
        }
        pipeline.step();
        Inbox.RunningTask oldest = pipeline.oldestTask().orElse(null);
        if (oldest == null || !oldest.equals(oldestTask) || steps.get() == 0) {
          steps.incrementAndGet();
        }
        oldestTask = oldest;
        if (reports.isDue()) {
          state = pipeline.state();
          reports = reportTimer();
        }
      }
      if (isStopping()) {
        pipeline.finishTransaction(LAST_BARRIER_WAIT);
      } else if (context.settings().maintenance().enabled()) {
        pipeline.maintain();
      }
      pipeline.storeCheckpoint();
      state = pipeline.state();
      if (!isStopping()) {
        pipeline.requireEveryTable();
      }
      return true;
    }
  }

  /** A report goes through all tables, so it comes less often where there are many. */
  private IntervalTimer reportTimer() {
    long millis = Math.min(MAX_REPORT_PERIOD.toMillis(), 2L * state.tables().size());
    return new IntervalTimer(
        context.clock(), Duration.ofMillis(Math.max(REPORT_PERIOD.toMillis(), millis)));
  }

  private void logWarnings() {
    warnings.forEach(finding -> LOG.warn("{}", finding.problem()));
    warnings = List.of();
  }

  private static boolean lacksATable(DiscoveredTables found, PipelineState stored) {
    Set<TableName> names = new HashSet<>(found.leftOut().keySet());
    found.tables().forEach(table -> names.add(table.name()));
    return stored.tables().stream()
        .anyMatch(table -> table.isActive() && !names.contains(table.source()));
  }

  private Source checkedSource() {
    Source source = context.sources().apply(settings);
    try {
      if (!checked) {
        List<Finding> findings;
        boolean missing;
        try (Workers workers = context.workers().get()) {
          AtomicReference<DiscoveredTables> tables = new AtomicReference<>(DiscoveredTables.NONE);
          AtomicReference<PipelineState> stored = new AtomicReference<>(PipelineState.EMPTY);
          List<Runnable> readings =
              List.of(() -> tables.set(source.inspect()), () -> stored.set(lease.read()));
          workers.inParallel(readings, readings.size());
          if (!settings.equals(context.settings(requireNonNull(stored.get())))) {
            throw new TablesRenamedException();
          }
          findings =
              StartupChecks.findings(
                  settings,
                  context.catalog(),
                  workers,
                  requireNonNull(tables.get()),
                  requireNonNull(stored.get()));
          missing = lacksATable(requireNonNull(tables.get()), requireNonNull(stored.get()));
        }
        StartupChecks.require(findings);
        warnings =
            findings.stream()
                .filter(finding -> finding.severity() == Finding.Severity.WARNING)
                .toList();
        if (!missing) {
          logWarnings();
        }
        checked = true;
      }
      return source;
    } catch (RuntimeException e) {
      source.close();
      throw e;
    }
  }

  private void waitToRetry(RuntimeException failure) {
    Problem cause = CatalogSecrets.problem(failure, context.settings().target());
    trouble = cause;
    oldestTask = null;
    steps.incrementAndGet();
    Duration time = retries.afterFailure(failure);
    LOG.warn(
        "Attempt {} failed; the next is in {} s. {}",
        retries.attempts(),
        time.toMillis() / 1e3,
        cause);
    ifPossible(() -> lease.renewDuringOutage(cause));
    try {
      if (wait.until(stopping, time.toMillis(), TimeUnit.MILLISECONDS)) {
        LOG.info("Stopped while waiting to try again.");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(cause.prefixed("Interrupted while waiting to try again. "), e);
    }
  }

  /** For changes to the lease that only save another process a wait. */
  private void ifPossible(Runnable change) {
    try {
      change.run();
    } catch (RuntimeException e) {
      LOG.debug(
          "The lease was not updated: {}", CatalogSecrets.describe(e, context.settings().target()));
    }
  }
}
