package io.icewake.sink;

import io.icewake.catalog.InternalTables;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.sink.TopicAdmin.Topic;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.types.Types;

/**
 * Remembers which source table each topic carries, in the properties of {@code icewake.topics}.
 * Only a record can tell that, and a partition that gets none must still follow a truncate.
 */
final class TopicTables {
  /** The table has no rows, but Iceberg wants a column. */
  private static final Schema SCHEMA =
      new Schema(Types.NestedField.optional(1, "unused", Types.StringType.get()));

  /** A source table, and the topic's name for people who read the properties. */
  record TopicSource(String topic, String database, TableName table) {}

  private final Supplier<Catalog> catalog;

  TopicTables(Supplier<Catalog> catalog) {
    this.catalog = catalog;
  }

  Optional<TopicSource> find(Topic topic) {
    return Optional.ofNullable(read(property(topic), TopicSource.class).get(""));
  }

  /** Returns what the topic carries, which another task may have recorded first. */
  TopicSource record(Topic topic, ChangeEnvelope first) {
    TableName table = first.table();
    String database = Objects.toString(first.source("db"), "");
    TopicSource source =
        new TopicSource(topic.name(), database.isEmpty() ? table.schema() : database, table);
    Optional<TopicSource> known = find(topic);
    if (known.isEmpty()) {
      write(Map.of(property(topic), source));
    }
    return known.orElse(source);
  }

  /** The properties whose names begin with a prefix, by the rest of their names. */
  <T> Map<String, T> read(String prefix, Class<T> type) {
    Map<String, T> found = new TreeMap<>();
    InternalTables.find(catalog.get(), InternalTables.TOPICS)
        .map(Table::properties)
        .orElse(Map.of())
        .forEach(
            (name, json) -> {
              if (name.startsWith(prefix)) {
                T value = Json.read(json, type, "a property of " + InternalTables.TOPICS);
                found.put(name.substring(prefix.length()), value);
              }
            });
    return found;
  }

  /** A task's tables take turns, since many that open at once would run out of commit retries. */
  synchronized void write(Map<String, ?> properties) {
    UpdateProperties update =
        InternalTables.findOrCreate(catalog.get(), InternalTables.TOPICS, SCHEMA)
            .updateProperties();
    properties.forEach((name, value) -> update.set(name, Json.write(value)));
    update.commit();
  }

  private static String property(Topic topic) {
    return "icewake.topic." + topic.id();
  }
}
