package io.icewake.sink;

import io.icewake.catalog.InternalTables;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.sink.TopicAdmin.Topic;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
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
  record TopicSource(String topic, String database, TableName table) {
    static TopicSource by(Topic topic, ChangeEnvelope envelope) {
      TableName table = envelope.table();
      String database = Objects.toString(envelope.source("db"), "");
      return new TopicSource(topic.name(), database.isEmpty() ? table.schema() : database, table);
    }
  }

  private TopicTables() {}

  static Optional<TopicSource> find(Catalog catalog, Topic topic) {
    return InternalTables.find(catalog, InternalTables.TOPICS)
        .map(table -> table.properties().get(property(topic)))
        .map(json -> Json.read(json, TopicSource.class, "a property of " + InternalTables.TOPICS));
  }

  /** Returns what the topic carries, which another task may have recorded first. */
  static TopicSource record(Catalog catalog, Topic topic, TopicSource source) {
    return find(catalog, topic)
        .orElseGet(
            () -> {
              table(catalog).updateProperties().set(property(topic), Json.write(source)).commit();
              return source;
            });
  }

  static Table table(Catalog catalog) {
    return InternalTables.findOrCreate(catalog, InternalTables.TOPICS, SCHEMA);
  }

  private static String property(Topic topic) {
    return "icewake.topic." + topic.id();
  }
}
