package io.icewake.plugin;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.connect.ExtendedJson;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.loader.ConnectorPlugin;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The plug-in's own MongoDB client, with the connector's login, TLS and filters. It is reached by
 * reflection, since icewake has no MongoDB classes.
 */
final class PluginMongoClient implements MongoQueries, AutoCloseable {
  private static final String CONNECTOR = "io.debezium.connector.mongodb.";
  private static final String CONFIGURATION = "io.debezium.config.Configuration";
  private static final String CLIENT = "com.mongodb.client.MongoClient";
  private static final String DATABASE = "com.mongodb.client.MongoDatabase";
  private static final String BSON = "org.bson.conversions.Bson";
  private static final String COLLECTION = "com.mongodb.client.MongoCollection";
  private static final String JSON_SETTINGS = "org.bson.json.JsonWriterSettings";
  static final String DOCUMENT = "org.bson.BsonDocument";

  private final ConnectorPlugin plugin;
  private final Object client;
  private final Object filters;
  private final Object connectorJson;
  private final MongoSettings mongo;

  PluginMongoClient(ConnectorPlugin plugin, MongoSettings mongo, Map<String, String> properties) {
    this.plugin = plugin;
    this.mongo = mongo;
    connectorJson = plugin.call(this::connectorJson);
    Object settings =
        plugin.call(() -> method(CONFIGURATION, "from", Map.class).invoke(null, properties));
    filters = plugin.call(() -> create("Filters", settings));
    Object context = plugin.call(() -> create("connection.MongoDbConnectionContext", settings));
    client = plugin.call(() -> context.getClass().getMethod("getMongoClient").invoke(context));
  }

  /** Runs a command in Extended JSON, and gives the answer. */
  JsonNode command(String database, String command) {
    return plugin.call(() -> PluginMongoCursor.json(run(database, command)));
  }

  JsonNode hello() {
    JsonNode hello = command("admin", "{hello: 1}");
    if (!hello.has("operationTime")) {
      throw new SetupException(
          StandardErrorCode.SOURCE_MISCONFIGURED,
          "This MongoDB server is no replica set, so it has no change stream.",
          "Start it with --replSet, and initiate the set.");
    }
    return hello;
  }

  @Override
  public long now() {
    return MongoDialect.time(hello().path("operationTime"));
  }

  @Override
  public EventCursor watch(long from, String stage) {
    return PluginMongoCursor.whileStreaming(
        plugin,
        () -> {
          String type = CLIENT;
          Object scope = client;
          if (mongo.database().isPresent()) {
            type = DATABASE;
            scope = database(mongo.database().get());
          }
          if (mongo.collection().isPresent()) {
            type = COLLECTION;
            String name = mongo.collection().get().table();
            scope = method(DATABASE, "getCollection", String.class).invoke(scope, name);
          }
          Object stream = method(type, "watch", List.class).invoke(scope, List.of(parse(stage)));
          return new PluginMongoCursor(plugin, stream, from);
        });
  }

  @Override
  public Optional<FoundDocuments> findAt(TableName collection, Collection<String> ids, long time) {
    return PluginMongoCursor.whileStreaming(
        plugin,
        () -> {
          try {
            String concern = "level: 'snapshot', atClusterTime: " + timestamp(time);
            return Optional.of(new FoundDocuments(find(collection, ids, concern).byId(), time));
          } catch (InvocationTargetException e) {
            // Servers refuse with several codes. Any other trouble also fails the read that
            // follows.
            if (plugin.load("com.mongodb.MongoCommandException").isInstance(e.getCause())) {
              return Optional.empty();
            }
            throw e;
          }
        });
  }

  @Override
  public FoundDocuments findAfter(TableName collection, Collection<String> ids, long time) {
    String concern = "level: 'majority', afterClusterTime: " + timestamp(time);
    return PluginMongoCursor.whileStreaming(plugin, () -> find(collection, ids, concern));
  }

  /** The databases that the user may see. */
  List<String> databases() {
    return plugin.call(
        () -> {
          List<String> names = new ArrayList<>();
          Object all = method(CLIENT, "listDatabaseNames").invoke(client);
          ((Iterable<?>) all).forEach(name -> names.add(name.toString()));
          return names;
        });
  }

  /** What {@code listCollections} says of those that the connector's filters let through. */
  List<JsonNode> collections(String database) {
    return plugin.call(
        () -> {
          List<JsonNode> collections = new ArrayList<>();
          if (!passes("databaseFilter", database) || database.matches("admin|config|local")) {
            return collections;
          }
          Method list = method(DATABASE, "listCollections", Class.class);
          for (Object document :
              (Iterable<?>) list.invoke(database(database), plugin.load(DOCUMENT))) {
            JsonNode collection = PluginMongoCursor.json(document);
            String name = collection.path("name").asText();
            if (passes("collectionFilter", collectionId(new TableName(database, name)))) {
              collections.add(collection);
            }
          }
          return collections;
        });
  }

  @Override
  public void close() {
    plugin.call(
        () -> {
          ((AutoCloseable) client).close();
          return client;
        });
  }

  private Method method(String type, String name, Class<?>... parameters)
      throws ReflectiveOperationException {
    return plugin.load(type).getMethod(name, parameters);
  }

  private Object create(String name, Object settings) throws ReflectiveOperationException {
    return plugin
        .load(CONNECTOR + name)
        .getConstructor(plugin.load(CONFIGURATION))
        .newInstance(settings);
  }

  private Object database(String name) throws ReflectiveOperationException {
    return method(CLIENT, "getDatabase", String.class).invoke(client, name);
  }

  @SuppressWarnings("unchecked") // Each filter is given the type that it declares.
  private boolean passes(String filter, Object name) throws ReflectiveOperationException {
    return ((Predicate<Object>) filters.getClass().getMethod(filter).invoke(filters)).test(name);
  }

  /** One answer holds 16 MiB, so the rest are asked for until no more are found. */
  private FoundDocuments find(TableName collection, Collection<String> ids, String readConcern)
      throws ReflectiveOperationException {
    Map<String, List<String>> wanted =
        new HashMap<>(
            ids.stream().collect(groupingBy(id -> ExtendedJson.id("{\"_id\":" + id + "}"))));
    Object fields =
        method(CONNECTOR + "Filters", "fieldFilterFor", plugin.load(CONNECTOR + "CollectionId"))
            .invoke(filters, collectionId(collection));
    Method filter = method(CONNECTOR + "FieldSelector$FieldFilter", "apply", plugin.load(DOCUMENT));
    Method toJson = method(DOCUMENT, "toJson", plugin.load(JSON_SETTINGS));
    Constructor<?> single =
        plugin.load(DOCUMENT).getConstructor(String.class, plugin.load("org.bson.BsonValue"));
    Map<String, String> found = new HashMap<>();
    long time = 0;
    for (int before = -1; !wanted.isEmpty() && found.size() > before; ) {
      before = found.size();
      String list = wanted.values().stream().map(same -> same.get(0)).collect(joining(","));
      Object answer =
          run(
              collection.schema(),
              "{find: %s, filter: {_id: {$in: [%s]}}, batchSize: %s, singleBatch: true, readConcern: {%s}}"
                  .formatted(Json.write(collection.table()), list, wanted.size(), readConcern));
      Object at = single.newInstance("at", member(answer, "operationTime"));
      time = Math.max(time, MongoDialect.time(PluginMongoCursor.json(at).path("at")));
      for (Object document : (List<?>) member(member(answer, "cursor"), "firstBatch")) {
        Object id = single.newInstance("_id", member(document, "_id"));
        List<String> spellings = wanted.remove(ExtendedJson.id(id.toString()));
        if (spellings != null) {
          String json = (String) toJson.invoke(filter.invoke(fields, document), connectorJson);
          spellings.forEach(spelling -> found.put(spelling, json));
        }
      }
    }
    return new FoundDocuments(found, time);
  }

  /** Strict mode with no space after a comma, so that a document has the connector's very text. */
  private Object connectorJson() throws ReflectiveOperationException {
    String type = JSON_SETTINGS + "$Builder";
    Class<?> mode = plugin.load("org.bson.json.JsonMode");
    Object builder = method(JSON_SETTINGS, "builder").invoke(null);
    method(type, "outputMode", mode).invoke(builder, mode.getField("STRICT").get(null));
    method(type, "indent", boolean.class).invoke(builder, true);
    method(type, "indentCharacters", String.class).invoke(builder, "");
    method(type, "newLineCharacters", String.class).invoke(builder, "");
    return method(type, "build").invoke(builder);
  }

  private Object run(String database, String command) throws ReflectiveOperationException {
    return method(DATABASE, "runCommand", plugin.load(BSON), Class.class)
        .invoke(database(database), parse(command), plugin.load(DOCUMENT));
  }

  private Object parse(String json) throws ReflectiveOperationException {
    return method(DOCUMENT, "parse", String.class).invoke(null, json);
  }

  private Object collectionId(TableName name) throws ReflectiveOperationException {
    return plugin
        .load(CONNECTOR + "CollectionId")
        .getConstructor(String.class, String.class)
        .newInstance(name.schema(), name.table());
  }

  private static Object member(Object document, String name) {
    return requireNonNull(((Map<?, ?>) document).get(name));
  }

  private static String timestamp(long time) {
    return "{$timestamp: {t: %s, i: %s}}".formatted(time >>> 32, time & 0xFFFF_FFFFL);
  }
}
