package io.icewake.cli;

import static io.icewake.failure.StandardErrorCode.STORE_UNAVAILABLE;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.core.AppenderBase;
import io.icewake.failure.Problem;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.util.Tasks;

/**
 * Shows the retries that Iceberg makes by itself. Its catalogs read a metadata file up to 21 times,
 * for up to ten minutes, before icewake hears of a failure, and no property changes that.
 */
final class IcebergRetryLog extends AppenderBase<ILoggingEvent> {
  private final Logger log;

  private IcebergRetryLog(Logger log) {
    this.log = log;
  }

  static void show(LoggerContext context) {
    IcebergRetryLog retries = new IcebergRetryLog(context.getLogger(IcebergRetryLog.class));
    retries.setContext(context);
    retries.start();
    Logger tasks = context.getLogger(Tasks.class);
    tasks.setLevel(Level.WARN);
    tasks.setAdditive(false);
    tasks.addAppender(retries);
  }

  @Override
  protected void append(ILoggingEvent event) {
    IThrowableProxy cause = event.getThrowableProxy();
    if (event.getMessage().startsWith("Retrying")
        && cause != null
        && !cause.getClassName().equals(CommitFailedException.class.getName())) {
      // Only the type, since the message can hold a credential.
      String type = cause.getClassName().substring(cause.getClassName().lastIndexOf('.') + 1);
      String text = "An attempt to reach the catalog or the store failed; the next follows. ";
      log.warn("{}", new Problem(STORE_UNAVAILABLE, text + type, ""));
    }
  }
}
