package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.plugin.MongoQueries.EventCursor;
import io.icewake.source.TableName;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * A change stream of the events that give a collection's name to other documents, which the
 * connector filters out. It is read only as far as the connector's own has come.
 */
final class MongoDdlStream implements AutoCloseable {
  private static final String NAMES_ONLY =
      "{$match: {operationType: {$in: ['create', 'drop', 'rename']}}}";

  private final MongoQueries server;
  private final Runnable reconnected;
  private final long start;
  private final Queue<NameChange> read = new ArrayDeque<>();
  private @Nullable EventCursor cursor;
  private long cursorId;
  private long passed;

  /**
   * A collection gets a name, loses one, or both.
   *
   * @param from null if it is created
   * @param to null if it is dropped
   */
  record NameChange(long time, String uuid, @Nullable TableName from, @Nullable TableName to) {}

  /**
   * Opens nothing yet.
   *
   * @param start only later events are given
   * @param reconnected runs when the driver has resumed by itself, perhaps on a restored server
   */
  MongoDdlStream(MongoQueries server, long start, Runnable reconnected) {
    this.server = server;
    this.reconnected = reconnected;
    this.start = start;
    passed = start;
  }

  /** Takes all further events of the earliest time, if that is no later than the given one. */
  List<NameChange> next(long time) {
    readThrough(time);
    if (read.isEmpty() || read.element().time > time) {
      return List.of();
    }
    List<NameChange> events = new ArrayList<>(List.of(read.remove()));
    while (!read.isEmpty() && read.element().time == events.get(0).time) {
      events.add(read.remove());
    }
    return events;
  }

  @Override
  public void close() {
    if (cursor != null) {
      cursor.close();
    }
  }

  private void readThrough(long time) {
    while (passed < time) {
      if (cursor == null) {
        // A new stream claims to have passed its own start, so that must be a time that is passed.
        cursor = server.watch(start, NAMES_ONLY);
        cursorId = cursor.id();
      }
      JsonNode event = cursor.tryNext();
      long id = cursor.id();
      if (id != cursorId) {
        cursorId = id;
        reconnected.run();
      }
      if (event == null) {
        passed = Math.max(passed, cursor.time());
      } else {
        NameChange change = parse(event);
        if (change.time > start) {
          read.add(change);
          passed = change.time - 1;
        }
      }
    }
  }

  private static NameChange parse(JsonNode event) {
    long time = MongoDialect.time(event.path("clusterTime"));
    String uuid = event.at("/collectionUUID/$binary/base64").asText();
    TableName name = name(event.path("ns"));
    return switch (event.path("operationType").asText()) {
      case "create" -> new NameChange(time, uuid, null, name);
      case "drop" -> new NameChange(time, uuid, name, null);
      default -> new NameChange(time, uuid, name, name(event.path("to")));
    };
  }

  private static TableName name(JsonNode namespace) {
    return new TableName(namespace.path("db").asText(), namespace.path("coll").asText());
  }
}
