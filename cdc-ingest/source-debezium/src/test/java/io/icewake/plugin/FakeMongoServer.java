package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A server with one event in a second, whose documents are the second at which they were read. */
final class FakeMongoServer implements MongoQueries {
  final List<String> reads = new ArrayList<>();
  private final TreeMap<Long, JsonNode> oplog = new TreeMap<>();
  int now = 100;
  int oldestSnapshot;
  long cursorId = 1;
  boolean findsNothing;

  /** Logs an event of shop.orders, or a rename to it. */
  void log(int second, String type) {
    String event =
        """
        {"operationType": "%s", "clusterTime": {"$timestamp": {"t": %s, "i": 1}},
         "ns": {"db": "shop", "coll": "%s"}, "to": {"db": "shop", "coll": "orders"}}"""
            .formatted(type, second, type.equals("rename") ? "old" : "orders");
    oplog.put(MongoDialect.time(second, 1), Json.read(event, JsonNode.class, "it"));
  }

  void restoreTo(int second) {
    oplog.tailMap(MongoDialect.time(second, 1), false).clear();
    cursorId++;
  }

  @Override
  public long now() {
    return MongoDialect.time(now, 1);
  }

  @Override
  public EventCursor watch(long from, String stage) {
    Iterator<JsonNode> events =
        oplog.tailMap(from).values().stream()
            .filter(
                event ->
                    !stage.contains("$match")
                        || stage.contains(event.path("operationType").asText()))
            .toList()
            .iterator();
    return new EventCursor() {
      @Override
      public @Nullable JsonNode tryNext() {
        return events.hasNext() ? events.next() : null;
      }

      @Override
      public long time() {
        return now();
      }

      @Override
      public long id() {
        return cursorId;
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public Optional<FoundDocuments> findAt(TableName collection, Collection<String> ids, long time) {
    return time >>> 32 < oldestSnapshot ? Optional.empty() : Optional.of(find(ids, time));
  }

  @Override
  public FoundDocuments findAfter(TableName collection, Collection<String> ids, long time) {
    return find(ids, now());
  }

  private FoundDocuments find(Collection<String> ids, long time) {
    String second = Long.toString(time >>> 32);
    reads.add(ids + " at " + second);
    Map<String, String> documents = ids.stream().collect(Collectors.toMap(id -> id, id -> second));
    return new FoundDocuments(findsNothing ? Map.of() : documents, time);
  }
}
