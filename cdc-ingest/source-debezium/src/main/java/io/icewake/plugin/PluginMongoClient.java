package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.plugin.loader.ConnectorPlugin;
import io.icewake.text.Json;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * The plug-in's own MongoDB client, with the connector's login, TLS and filters. It is reached by
 * reflection, since icewake has no MongoDB classes.
 */
final class PluginMongoClient implements AutoCloseable {
  private static final String CONNECTOR = "io.debezium.connector.mongodb.";
  private static final String CONFIGURATION = "io.debezium.config.Configuration";
  private static final String CLIENT = "com.mongodb.client.MongoClient";
  private static final String DATABASE = "com.mongodb.client.MongoDatabase";
  private static final String BSON = "org.bson.conversions.Bson";
  private static final String DOCUMENT = "org.bson.BsonDocument";

  private final ConnectorPlugin plugin;
  private final Object client;
  private final Object filters;

  PluginMongoClient(ConnectorPlugin plugin, Map<String, String> properties) {
    this.plugin = plugin;
    Object settings =
        plugin.call(() -> method(CONFIGURATION, "from", Map.class).invoke(null, properties));
    filters = plugin.call(() -> create("Filters", settings));
    Object context = plugin.call(() -> create("connection.MongoDbConnectionContext", settings));
    client = plugin.call(() -> context.getClass().getMethod("getMongoClient").invoke(context));
  }

  JsonNode command(String database, String name, Object argument) {
    String text = Json.write(Map.of(name, argument));
    return plugin.call(
        () -> {
          Class<?> document = plugin.load(DOCUMENT);
          Object command = document.getMethod("parse", String.class).invoke(null, text);
          Method run = method(DATABASE, "runCommand", plugin.load(BSON), Class.class);
          return json(run.invoke(database(database), command, document));
        });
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
          Constructor<?> id =
              plugin.load(CONNECTOR + "CollectionId").getConstructor(String.class, String.class);
          for (Object document :
              (Iterable<?>) list.invoke(database(database), plugin.load(DOCUMENT))) {
            JsonNode collection = json(document);
            String name = collection.path("name").asText();
            if (passes("collectionFilter", id.newInstance(database, name))) {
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

  private JsonNode json(Object document) throws ReflectiveOperationException {
    String text = (String) method(DOCUMENT, "toJson").invoke(document);
    return Json.read(text, JsonNode.class, "MongoDB's answer");
  }
}
