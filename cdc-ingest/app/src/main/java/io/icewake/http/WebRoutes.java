package io.icewake.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.config.Settings;
import io.icewake.monitor.Health;
import io.icewake.monitor.LagHistory;
import io.icewake.monitor.PipelineMonitor;
import io.icewake.monitor.PrometheusMetrics;
import io.icewake.monitor.StatusSample;
import io.icewake.status.StatusReport;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;

/** What each path gives. */
final class WebRoutes {
  private static final String LIVE = "/health/live";
  private static final String READY = "/health/ready";

  /** They answer with a status code alone, so they need no token. */
  static final Set<String> PROBES = Set.of(LIVE, READY);

  private final Settings settings;
  private final Catalog catalog;
  private final PipelineMonitor monitor;

  // Made on first use, so that their libraries do not delay the start of mirroring.
  private @Nullable PrometheusMetrics metrics;
  private @Nullable RestCatalogHandler rest;

  /** All that the status page shows. */
  private record Page(
      StatusReport report, Health health, long indexLimitBytes, List<LagHistory.Point> history) {}

  WebRoutes(Settings settings, Catalog catalog, PipelineMonitor monitor) {
    this.settings = settings;
    this.catalog = catalog;
    this.monitor = monitor;
  }

  WebResponse handle(WebRequest request) {
    if (request.isForCatalog()) {
      return rest().handle(request);
    }
    if (!request.isRead()) {
      return WebResponse.error(405, "UnsupportedOperationException", "This server is read-only.")
          .with("Allow", "GET, HEAD");
    }
    StatusSample sample = monitor.latest();
    Health health = sample.health();
    return switch (request.path()) {
      case "/" -> file("status.html", "text/html");
      case "/status.css" -> file("status.css", "text/css");
      case "/status.js" -> file("status.js", "text/javascript");
      case "/icon.svg" -> file("icon.svg", "image/svg+xml");
      case "/status.json" -> {
        List<LagHistory.Point> history = monitor.history().points(request.parameter("table"));
        long indexLimit = settings.index().memoryBytes();
        yield WebResponse.json(200, new Page(sample.report(), health, indexLimit, history));
      }
      case "/metrics" -> WebResponse.of(200, "text/plain; version=0.0.4", metrics().scrape(sample));
      case "/health" -> WebResponse.json(health.status() == Health.Status.OK ? 200 : 503, health);
      case LIVE -> WebResponse.empty(health.live() ? 200 : 503);
      case READY -> WebResponse.empty(health.ready() ? 200 : 503);
      default ->
          WebResponse.error(
              404,
              "NotFoundException",
              "There is no such page. Try /, /metrics, /health or /v1/config.");
    };
  }

  private synchronized PrometheusMetrics metrics() {
    if (metrics == null) {
      metrics = new PrometheusMetrics(monitor.latest());
    }
    return metrics;
  }

  private synchronized RestCatalogHandler rest() {
    if (rest == null) {
      rest = new RestCatalogHandler(settings.target(), catalog, () -> monitor.latest().report());
    }
    return rest;
  }

  private static WebResponse file(String name, String type) {
    try (InputStream in = Objects.requireNonNull(WebRoutes.class.getResourceAsStream(name), name)) {
      return WebResponse.of(200, type, new String(in.readAllBytes(), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
