package io.icewake.sink;

import io.icewake.catalog.CatalogSecrets;
import java.util.List;
import org.apache.kafka.connect.connector.ConnectorContext;
import org.apache.kafka.connect.errors.ConnectException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts the tasks' {@link SuspensionReports} into their connector's status. One thread uses it. */
final class SuspensionPoller implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SuspensionPoller.class);

  private final SinkServices services;
  private final ConnectorContext context;
  private final SuspensionReports notices;

  SuspensionPoller(SinkServices services, ConnectorContext context) {
    this.services = services;
    this.context = context;
    notices = new SuspensionReports(services.settings().common().name());
  }

  /**
   * Looks now and then, until it is interrupted. Connect never stops a connector that has failed.
   */
  void run() {
    try (SuspensionPoller watch = this) {
      do {
        Thread.sleep(SuspensionReports.PERIOD.toMillis());
      } while (!watch.poll());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Tells whether it has marked the connector as failed. */
  boolean poll() {
    List<String> lines;
    try {
      lines = notices.poll(services.catalog());
    } catch (RuntimeException e) {
      LOG.debug(
          "Cannot look for suspended tables: {}",
          CatalogSecrets.describe(e, services.settings().common().target()));
      return false;
    }
    if (lines.isEmpty() || Thread.currentThread().isInterrupted()) {
      return false;
    }
    context.raiseError(
        new ConnectException(
            String.join("\n", lines)
                + "\nThe other tables go on. Once this is mended, restart the connector to clear it."));
    return true;
  }

  @Override
  public void close() {
    services.close();
  }
}
