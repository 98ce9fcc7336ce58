package io.icewake.sink;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.config.Settings;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.connect.connector.ConnectorContext;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries the causes of suspensions from tasks to their connector, through the properties of {@code
 * icewake.topics}. A task could show a cause only by failing, with all its tables, but a connector
 * can fail while its tasks go on. Tasks renew their reports, so one that stays as it is has lapsed.
 */
final class SuspensionReports {
  /** Between two renewals, and between two polls. */
  static final Duration PERIOD = Duration.ofSeconds(30);

  private static final Logger LOG = LoggerFactory.getLogger(SuspensionReports.class);

  private record Report(Instant at, String cause) {}

  private final SinkServices services;
  private final Settings settings;
  private final String prefix;
  private @Nullable Map<String, Report> last;

  SuspensionReports(SinkServices services) {
    this.services = services;
    settings = services.settings().common();
    prefix = "icewake.suspended." + settings.name() + ".";
  }

  /** Stores the suspension of each of some topics, and tells whether it could. */
  boolean renew(Map<String, Suspension> suspended) {
    Instant now = services.clock().instant();
    Map<String, Report> reports = new TreeMap<>();
    suspended.forEach(
        (topic, each) -> reports.put(prefix + topic, new Report(now, each.problem().message())));
    try {
      services.topicTables().write(reports);
      return true;
    } catch (RuntimeException e) {
      LOG.warn(
          "The connector's status cannot show the suspended tables yet: {}",
          CatalogSecrets.problem(e, settings.target()));
      return false;
    }
  }

  /** Polls until it is interrupted or has failed the connector, which Connect then never stops. */
  void watch(ConnectorContext connector) {
    try (services) {
      do {
        Thread.sleep(PERIOD.toMillis());
      } while (!poll(connector));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Fails the connector if a report was renewed since the last poll, and tells whether it has. */
  boolean poll(ConnectorContext connector) {
    Map<String, Report> present;
    try {
      present = services.topicTables().read(prefix, Report.class);
    } catch (RuntimeException e) {
      LOG.debug(
          "Cannot look for suspended tables: {}", CatalogSecrets.problem(e, settings.target()));
      return false;
    }
    Map<String, Report> before = last == null ? present : last;
    last = present;
    StringBuilder lines = new StringBuilder();
    present.forEach(
        (topic, report) -> {
          if (!report.equals(before.get(topic))) {
            lines.append(topic).append(" is suspended. ").append(report.cause).append('\n');
          }
        });
    if (lines.isEmpty() || Thread.currentThread().isInterrupted()) {
      return false;
    }
    lines.append("The other tables go on. Once this is mended, restart the connector to clear it.");
    connector.raiseError(new ConnectException(lines.toString()));
    return true;
  }
}
