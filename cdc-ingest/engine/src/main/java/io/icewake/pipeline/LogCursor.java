package io.icewake.pipeline;

import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import java.time.Instant;
import java.util.List;

/** Hands the log's events to the router, and knows how far that has come. */
final class LogCursor {
  private final TableRouter router;
  private LogPosition position;
  private Instant logTime;
  private Instant commitTime = Instant.EPOCH;
  private boolean inTransaction;

  LogCursor(TableRouter router, LogPosition start, Instant now) {
    this.router = router;
    position = start;
    logTime = now;
  }

  /** The end of the last transaction. */
  LogPosition position() {
    return position;
  }

  /** For pacing: the time of the last commit, or the present if the log has nothing waiting. */
  Instant logTime() {
    return logTime;
  }

  /** When the source committed the last change that was read, by its own clock. */
  Instant commitTime() {
    return commitTime;
  }

  boolean inTransaction() {
    return inTransaction;
  }

  /** The log had nothing at this time. */
  void idle(Instant now) {
    logTime = inTransaction ? logTime : now;
  }

  void route(List<LogEvent> events) {
    for (LogEvent event : events) {
      if (event instanceof LogEvent.TableEvent change) {
        inTransaction = true;
        router.route(change);
      } else if (event instanceof LogEvent.Commit commit) {
        position = commit.position();
        logTime = Instant.EPOCH.plusMillis(commit.timeMicros() / 1000);
        // With no change, it may only say where the log stands, and have the time of its reading.
        commitTime = inTransaction ? logTime : commitTime;
        inTransaction = false;
        router.endTransaction(commit);
      }
    }
  }
}
