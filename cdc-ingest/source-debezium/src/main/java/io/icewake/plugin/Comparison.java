package io.icewake.plugin;

import io.icewake.plugin.host.History;
import io.icewake.source.Log;
import io.icewake.source.LogEvent;
import io.icewake.source.Position;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The log and the view of {@code verify}. A snapshot is the table at the view's position only if no
 * change to it came between, so the log is read on to the snapshot's end to see that none did.
 */
final class Comparison implements Source.SideLog, SnapshotView.Overlap {
  private final Connector connector;
  private volatile ConnectorPosition.@Nullable Mark view;
  private volatile @Nullable ConnectorPosition atView;

  Comparison(Connector connector) {
    this.connector = connector;
  }

  /** Fixes the view's position. */
  Position mark() {
    ConnectorPosition.Mark now = new ConnectorPosition.Mark(connector.family().now());
    view = now;
    return now;
  }

  @Override
  public Log open(Position after) {
    Log log = connector.log((ConnectorPosition) after, new History());
    Position end = Objects.requireNonNull(view);
    return new Log() {
      @Override
      public List<LogEvent> poll(Duration wait) {
        List<LogEvent> events = log.poll(wait);
        for (LogEvent event : events) {
          if (atView == null
              && event instanceof LogEvent.Commit commit
              && !commit.position().isBefore(end)) {
            atView = (ConnectorPosition) commit.position();
          }
        }
        return events;
      }

      @Override
      public void acknowledge(Position position) {}

      @Override
      public void close() {
        log.close();
      }
    };
  }

  @Override
  public void settle(TableName table) {
    Position end = new ConnectorPosition.Mark(connector.family().now());
    String id = ChangeEvents.id(table);
    try (ConnectorLog log = connector.log(Objects.requireNonNull(atView), new History())) {
      while (log.position().isBefore(end)) {
        for (LogEvent event : log.poll(Duration.ZERO)) {
          if (event instanceof LogEvent.TableEvent change && change.tableId().equals(id)) {
            throw new ScanException(
                "It changed while it was read, and a plug-in cannot read it at one position. Verify it while it is quiet.",
                true);
          }
        }
      }
    }
  }

  @Override
  public void close() {}
}
