package io.icewake.plugin;

import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.plugin.loader.PluginErrorCode;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The log as {@code verify} reads it. A snapshot task gives a table as of the snapshot's position
 * only if no change to it came between, so the log is read on to the task's end to prove that.
 */
final class VerifyLog implements Source.RetainedLog {
  private final PluginConnector connector;
  private volatile @Nullable LogPosition watermark;
  private volatile @Nullable ConnectorPosition atSnapshot;

  VerifyLog(PluginConnector connector) {
    this.connector = connector;
  }

  /** Fixes the snapshot's position. */
  LogPosition mark() {
    LogPosition now = connector.dialect().now();
    watermark = now;
    return now;
  }

  @Override
  public ChangeStream open(LogPosition after) {
    ChangeStream log = connector.openLog((ConnectorPosition) after, new ConnectorSchemaHistory());
    LogPosition end = Objects.requireNonNull(watermark);
    return new ChangeStream() {
      @Override
      public List<LogEvent> poll(Duration wait) {
        List<LogEvent> events = log.poll(wait);
        for (LogEvent event : events) {
          if (atSnapshot == null
              && event instanceof LogEvent.Commit commit
              && !commit.position().isBefore(end)) {
            atSnapshot = (ConnectorPosition) commit.position();
          }
        }
        return events;
      }

      @Override
      public void acknowledge(LogPosition position) {}

      @Override
      public void close() {
        log.close();
      }
    };
  }

  void requireUnchanged(TableName table) {
    LogPosition end = connector.dialect().now();
    String id = EnvelopeConverter.tableId(table);
    try (ConnectorLog log =
        connector.openLog(Objects.requireNonNull(atSnapshot), new ConnectorSchemaHistory())) {
      while (log.position().isBefore(end)) {
        for (LogEvent event : log.poll(Duration.ofMillis(100))) {
          if (event instanceof LogEvent.TableEvent change && change.tableId().equals(id)) {
            throw new ScanException(
                PluginErrorCode.VERIFY_UNSUPPORTED,
                "It changed while it was read, and a plug-in cannot read it at one position.",
                "Verify it while it is quiet.",
                true);
          }
        }
      }
    }
  }
}
