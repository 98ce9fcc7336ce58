package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.source.TableName;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the log asks of MongoDB beside the connector. All times are cluster times. */
interface MongoQueries {
  /** An open change stream. */
  interface EventCursor extends AutoCloseable {
    /** The next event, or null if the server has none at once. */
    @Nullable JsonNode tryNext();

    /** How far the server had read when {@link #tryNext} last gave null. */
    long time();

    /** Changes whenever the stream is opened again, as the driver does after a failure. */
    long id();

    @Override
    void close();
  }

  /**
   * Documents as the connector would send them.
   *
   * @param byId under the ids that were asked for, without those that do not exist
   * @param time none is newer than this
   */
  record FoundDocuments(Map<String, String> byId, long time) {}

  long now();

  /** Opens a stream of the connector's scope, with DDL, that passes through one stage. */
  EventCursor watch(long from, String stage);

  /** The documents as they were at a time. Empty if the server no longer has that state. */
  Optional<FoundDocuments> findAt(TableName collection, Collection<String> ids, long time);

  /** The documents as they are now, which is no earlier than a time. */
  FoundDocuments findAfter(TableName collection, Collection<String> ids, long time);
}
