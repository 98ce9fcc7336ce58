package io.icewake.sink;

import io.icewake.apply.WriterSettings;
import io.icewake.catalog.CatalogSecrets;
import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.failure.Failures;
import io.icewake.writer.MaintenanceJob;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the maintenance jobs of a task's shards in the background, one at a time and in turn. */
final class SinkUpkeep implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SinkUpkeep.class);
  private static final Duration AFTER_FAILURE = Duration.ofMinutes(1);

  private record Running(
      AssignedPartition partition,
      ShardApplier feed,
      MaintenanceJob job,
      CompletableFuture<Boolean> done) {}

  private final SinkServices services;
  private final Settings settings;
  private final Set<AssignedPartition> due = new LinkedHashSet<>();
  private final Map<AssignedPartition, Instant> resting = new WeakHashMap<>();
  private @Nullable Running running;

  SinkUpkeep(SinkServices services) {
    this.services = services;
    this.settings = services.settings().common();
  }

  void add(AssignedPartition partition) {
    boolean rests =
        services.clock().instant().isBefore(resting.getOrDefault(partition, Instant.MIN));
    if (settings.maintenance().enabled() && !rests) {
      due.add(partition);
    }
  }

  /** Hands over a finished job, and starts the next. */
  void advance() {
    Running finished = running;
    if (finished != null && finished.done.isDone()) {
      running = null;
      finish(finished);
    }
    while (running == null && !due.isEmpty()) {
      AssignedPartition next = due.iterator().next();
      due.remove(next);
      next.withApplier(feed -> start(next, feed));
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Files that cannot be deleted are orphans.
  public void close() {
    if (running != null) {
      MaintenanceJob job = running.job;
      running.done.whenComplete((result, failure) -> job.abandon());
    }
  }

  private void start(AssignedPartition partition, ShardApplier feed) {
    feed.writer()
        .planMaintenance(WriterSettings.maintenanceOptions(settings), false)
        .ifPresent(
            job ->
                running =
                    new Running(
                        partition,
                        feed,
                        job,
                        services.workers().inBackground(() -> run(job, feed))));
  }

  private static boolean run(MaintenanceJob job, ShardApplier feed) {
    job.run(
        () -> {
          if (feed.isClosed()) {
            throw new CancellationException();
          }
        });
    return true;
  }

  private void finish(Running finished) {
    try {
      if (!finished.feed.isClosed() && succeeded(finished)) {
        finished.partition.withApplier(feed -> feed.writer().finishMaintenance(finished.job));
        due.add(finished.partition);
      }
    } finally {
      finished.job.abandon();
    }
  }

  private boolean succeeded(Running finished) {
    try {
      return Workers.result(finished.done);
    } catch (RuntimeException e) {
      Throwable bug = Failures.kind(e) == Failures.Kind.BUG ? e : null;
      LOG.warn(
          "Maintenance of {} failed: {}. It will be tried again.",
          finished.partition,
          CatalogSecrets.describe(e, settings.target()),
          bug);
      resting.put(finished.partition, services.clock().instant().plus(AFTER_FAILURE));
      return false;
    }
  }
}
