package io.icewake.sink;

import com.dynatrace.hash4j.hashing.Hashing;
import io.icewake.failure.SetupException;
import io.icewake.sink.TopicAdmin.Topic;
import io.icewake.text.Json;
import io.icewake.writer.ShardWriter;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * Holds a topic's keys to one schema. Kafka chooses a partition by a key's bytes, in which a
 * converter has put the schema or its id. So a key column that is widened, or only gets another
 * default, moves keys away from the shards that have their rows.
 */
final class KeySchemaGuard {
  private final Topic topic;
  private final ShardWriter shard;
  private @Nullable Schema last;
  private @Nullable String digest;

  KeySchemaGuard(Topic topic, ShardWriter shard, ShardState stored) {
    this.topic = topic;
    this.shard = shard;
    this.digest = stored.keySchema();
  }

  /** Null until the partition has had a key. */
  @Nullable String digest() {
    return digest;
  }

  /** Must come before the record's change is applied. */
  void check(SinkRecord record) {
    if (topic.partitions() > 1 && record.key() instanceof Struct key) {
      if (!key.schema().equals(last)) {
        String found =
            Long.toHexString(Hashing.xxh3_64().hashCharsToLong(Json.write(parts(key.schema()))));
        requireSame(found);
        digest = found;
      }
      last = key.schema();
    }
  }

  /** A partition may have had keys of the new schema alone. */
  void compareWithOthers() {
    shard.stamps().values().forEach(stamp -> requireSame(ShardState.of(stamp).keySchema()));
  }

  private void requireSame(@Nullable String other) {
    if (digest != null && other != null && !digest.equals(other)) {
      throw new SetupException(
          SinkErrorCode.TOPIC_KEYS_MOVED,
          "The keys of the topic %s have changed their schema, as they do when a key column gets another type or default. That moves them between partitions."
              .formatted(topic.name()),
          TopicChecks.REBUILD);
    }
  }

  private static List<@Nullable Object> parts(Schema schema) {
    return Arrays.asList(
        schema.type(),
        schema.name(),
        schema.version(),
        schema.doc(),
        schema.isOptional(),
        schema.parameters(),
        schema.defaultValue() instanceof Struct struct
            ? schema.fields().stream().map(struct::get).toList()
            : schema.defaultValue(),
        switch (schema.type()) {
          case STRUCT ->
              schema.fields().stream()
                  .map(field -> List.of(field.name(), parts(field.schema())))
                  .toList();
          case ARRAY, MAP -> parts(schema.valueSchema());
          default -> List.of();
        });
  }
}
