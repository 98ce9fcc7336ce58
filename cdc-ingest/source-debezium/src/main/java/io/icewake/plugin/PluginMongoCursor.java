package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.embedded.ConnectorSetupException;
import io.icewake.failure.OutageException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.loader.ConnectorPlugin;
import io.icewake.text.Json;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A change stream of the plug-in's driver, which goes on after its database is dropped. */
final class PluginMongoCursor implements MongoQueries.EventCursor {
  private static final String CURSOR = "com.mongodb.client.MongoChangeStreamCursor";

  private final ConnectorPlugin plugin;
  private final Object stream;
  private volatile Object cursor;

  /** Opens what the driver's {@code watch} gave. Call it within {@link ConnectorPlugin#call}. */
  PluginMongoCursor(ConnectorPlugin plugin, Object stream, long from)
      throws ReflectiveOperationException {
    this.plugin = plugin;
    this.stream = stream;
    cursor = open(from);
  }

  /** As {@link ConnectorPlugin#call}, when the log is open, so that no setting is to blame. */
  static <T> T whileStreaming(ConnectorPlugin plugin, Callable<T> work) {
    try {
      return plugin.call(work);
    } catch (ConnectorSetupException e) {
      throw new OutageException(StandardErrorCode.SOURCE_UNAVAILABLE, e.problem().cause(), "");
    }
  }

  @Override
  public @Nullable JsonNode tryNext() {
    Optional<Object> event = invoke("tryNext");
    while (event.isEmpty() && id() == 0) {
      long next = time() + 1;
      close();
      cursor = whileStreaming(plugin, () -> open(next));
      event = invoke("tryNext");
    }
    return event.map(PluginMongoCursor::json).orElse(null);
  }

  @Override
  public long time() {
    return invoke("getResumeToken")
        .map(token -> json(token).path("_data").asText())
        .map(data -> Long.parseUnsignedLong(data.substring(2, 18), 16))
        .orElse(0L);
  }

  @Override
  public long id() {
    return invoke("getServerCursor")
        .map(open -> plugin.call(() -> (Long) open.getClass().getMethod("getId").invoke(open)))
        .orElse(0L);
  }

  @Override
  public void close() {
    invoke("close");
  }

  private Object open(long from) throws ReflectiveOperationException {
    Class<?> options = plugin.load("com.mongodb.client.ChangeStreamIterable");
    Class<?> timestamp = plugin.load("org.bson.BsonTimestamp");
    options.getMethod("showExpandedEvents", boolean.class).invoke(stream, true);
    options
        .getMethod("maxAwaitTime", long.class, TimeUnit.class)
        .invoke(stream, 1, TimeUnit.MILLISECONDS);
    options
        .getMethod("startAtOperationTime", timestamp)
        .invoke(stream, timestamp.getConstructor(long.class).newInstance(from));
    Object documents =
        options
            .getMethod("withDocumentClass", Class.class)
            .invoke(stream, plugin.load(PluginMongoClient.DOCUMENT));
    return plugin.load("com.mongodb.client.MongoIterable").getMethod("cursor").invoke(documents);
  }

  private Optional<Object> invoke(String method) {
    return whileStreaming(
        plugin, () -> Optional.ofNullable(plugin.load(CURSOR).getMethod(method).invoke(cursor)));
  }

  /** A BSON document's text is its relaxed Extended JSON. */
  static JsonNode json(Object document) {
    return Json.read(document.toString(), JsonNode.class, "MongoDB's answer");
  }
}
