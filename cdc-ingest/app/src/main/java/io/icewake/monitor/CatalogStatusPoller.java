package io.icewake.monitor;

import io.icewake.config.Settings;
import io.icewake.state.PipelineState;
import io.icewake.status.CatalogStatus;
import io.icewake.status.ConsumerReport;
import io.icewake.status.StatusReport;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.catalog.Catalog;

/**
 * Surveys the change feed's consumers in the background, so that health never waits for the
 * catalog. That loads every table, so it rests far longer than it works.
 */
final class CatalogStatusPoller {
  private static final Duration LEAST_REST = Duration.ofSeconds(5);
  private static final Duration MOST_REST = Duration.ofMinutes(5);
  private static final int REST_TO_WORK = 50;

  private final Settings settings;
  private final Catalog catalog;
  private volatile CatalogStatus latest;
  private volatile long due = System.nanoTime();
  private volatile boolean busy;

  CatalogStatusPoller(Settings settings, Catalog catalog) {
    this.settings = settings;
    this.catalog = catalog;
    this.latest =
        new CatalogStatus(new ConsumerReport(settings.maintenance(), Map.of(), null), List.of());
  }

  /** Adds what the last survey found, and begins another if that is due. Never waits. */
  StatusReport addTo(StatusReport report, PipelineState state) {
    if (!busy && !state.tables().isEmpty() && System.nanoTime() - due >= 0) {
      busy = true;
      Thread thread = new Thread(() -> poll(state), "icewake-consumers");
      thread.setDaemon(true);
      thread.start();
    }
    return report.with(latest);
  }

  private void poll(PipelineState state) {
    long start = System.nanoTime();
    latest = CatalogStatus.read(settings.target(), settings.maintenance(), catalog, state);
    long end = System.nanoTime();
    due =
        end
            + Math.max(
                LEAST_REST.toNanos(), Math.min(REST_TO_WORK * (end - start), MOST_REST.toNanos()));
    busy = false;
  }
}
