package io.icewake.sink;

import io.icewake.catalog.CatalogSecrets;
import java.util.List;
import org.apache.kafka.connect.connector.ConnectorContext;
import org.apache.kafka.connect.errors.ConnectException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts the tasks' {@link SuspensionNotices} into their connector's status. One thread uses it. */
final class SuspensionWatch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SuspensionWatch.class);

  private final Services services;
  private final ConnectorContext context;
  private final SuspensionNotices notices;

  SuspensionWatch(Services services, ConnectorContext context) {
    this.services = services;
    this.context = context;
    notices = new SuspensionNotices(services.settings().common().name());
  }

  /**
   * Looks now and then, until it is interrupted. Connect never stops a connector that has failed.
   */
  void run() {
    try (SuspensionWatch watch = this) {
      do {
        Thread.sleep(SuspensionNotices.PERIOD.toMillis());
      } while (!watch.look());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Tells whether it has marked the connector as failed. */
  boolean look() {
    List<String> lines;
    try {
      lines = notices.look(services.catalog());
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
