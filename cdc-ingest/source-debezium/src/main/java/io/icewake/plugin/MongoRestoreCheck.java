package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.failure.LogGapException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.MongoQueries.EventCursor;

/**
 * Notices a server that was restored from a backup. The resume token of a quiet stream is only a
 * time, which such a server accepts. But if it has lost any change, it has lost the last one.
 */
final class MongoRestoreCheck {
  private static final String TIMES_ONLY = "{$project: {clusterTime: 1}}";

  /** A little over an hour, so that a quiet database does not cost a read of the whole oplog. */
  private static final long SEARCH_SECONDS = 4096;

  /** A router learns the cluster's time only now and then, so it may not yet know an event's. */
  private static final long CLOCK_LAG = MongoDialect.time(60, 0);

  private MongoRestoreCheck() {}

  /** The time of the last event up to a time, for a stream that has given none. 0 if not found. */
  static long findLastEvent(MongoQueries server, long time) {
    long end = Math.min(time, server.now());
    long last = 0;
    for (long seconds = 1; last == 0 && seconds <= SEARCH_SECONDS; seconds *= 4) {
      try (EventCursor cursor = server.watch(end - MongoDialect.time(seconds, 0), TIMES_ONLY)) {
        for (long passed = 0; passed < end; ) {
          JsonNode event = cursor.tryNext();
          passed = event == null ? cursor.time() : MongoDialect.time(event.path("clusterTime"));
          last = event != null && passed <= end ? passed : last;
        }
      } catch (LogGapException oplogStartsLater) {
        return 0;
      }
    }
    return last;
  }

  /** Refuses a server whose oplog covers the time of an event, and lacks that event. */
  static void require(MongoQueries server, long lastEvent) {
    if (lastEvent != 0 && !hasEvent(server, lastEvent)) {
      throw new LogGapException(
          StandardErrorCode.SOURCE_LOG_GAP,
          "MongoDB lacks a change that the mirror has, so it was restored from a backup, or is another server.",
          "Run `icewake resync --all`.");
    }
  }

  private static boolean hasEvent(MongoQueries server, long time) {
    if (server.now() + CLOCK_LAG < time) {
      return false;
    }
    try (EventCursor cursor = server.watch(time, TIMES_ONLY)) {
      JsonNode event;
      do {
        event = cursor.tryNext();
      } while (event == null && cursor.time() <= time);
      return event != null && MongoDialect.time(event.path("clusterTime")) == time;
    } catch (LogGapException oplogStartsLater) {
      // Any backup that has this oplog was taken after the event.
      return true;
    }
  }
}
