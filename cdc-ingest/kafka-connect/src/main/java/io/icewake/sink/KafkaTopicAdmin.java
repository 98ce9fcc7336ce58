package io.icewake.sink;

import static java.util.Objects.requireNonNull;

import io.icewake.concurrent.Workers;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;

/** Asks the brokers, with clients that join no group and change nothing. */
final class KafkaTopicAdmin implements TopicAdmin {
  private static final Duration POLL = Duration.ofMillis(200);
  private static final int MOST_POLLS = 300;

  private final Map<String, Object> properties;
  private @Nullable Admin admin;

  KafkaTopicAdmin(Map<String, Object> properties) {
    this.properties = Map.copyOf(properties);
  }

  @Override
  public Topic describe(String name) {
    TopicDescription found =
        requireNonNull(
            query(client -> client.describeTopics(List.of(name)).allTopicNames()).get(name));
    return new Topic(name, found.topicId().toString(), found.partitions().size());
  }

  @Override
  public Optional<Compaction> compaction(String name) {
    ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
    Config found =
        requireNonNull(query(client -> client.describeConfigs(List.of(topic)).all()).get(topic));
    if (!setting(found, TopicConfig.CLEANUP_POLICY_CONFIG, "")
        .contains(TopicConfig.CLEANUP_POLICY_COMPACT)) {
      return Optional.empty();
    }
    return Optional.of(
        new Compaction(
            Long.parseLong(setting(found, TopicConfig.MIN_COMPACTION_LAG_MS_CONFIG, "0")),
            Long.parseLong(setting(found, TopicConfig.DELETE_RETENTION_MS_CONFIG, "0"))));
  }

  @Override
  public long start(TopicPartition partition) {
    return offset(partition, OffsetSpec.earliest());
  }

  @Override
  public long end(TopicPartition partition) {
    return offset(partition, OffsetSpec.latest());
  }

  @Override
  public long nextRecord(TopicPartition partition, long from) {
    long end = end(partition);
    List<ConsumerRecord<byte[], byte[]>> records = ask(() -> read(partition, from, end));
    return records.isEmpty() ? Math.max(from, end) : records.get(0).offset();
  }

  @Override
  public boolean hasEveryOffset(TopicPartition partition, long from, long to) {
    long next = from;
    while (next < to) {
      long first = next;
      for (ConsumerRecord<byte[], byte[]> record : ask(() -> read(partition, first, to))) {
        next += record.offset() == next ? 1 : 0;
      }
      if (next == first) {
        return false;
      }
    }
    return true;
  }

  @Override
  public List<byte[]> oldestKeys(TopicPartition partition) {
    return ask(() -> read(partition, start(partition), end(partition))).stream()
        .map(ConsumerRecord::key)
        .filter(Objects::nonNull)
        .toList();
  }

  @Override
  public synchronized void close() {
    if (admin != null) {
      admin.close(Duration.ZERO);
    }
  }

  /** Brokers that only speak Kafka's protocol may lack a setting. */
  private static String setting(Config config, String name, String otherwise) {
    ConfigEntry entry = config.get(name);
    return entry == null || entry.value() == null ? otherwise : entry.value();
  }

  private long offset(TopicPartition partition, OffsetSpec which) {
    return query(client -> client.listOffsets(Map.of(partition, which)).partitionResult(partition))
        .offset();
  }

  /** One poll's worth, which is empty only if there is no record before the end. */
  private List<ConsumerRecord<byte[], byte[]>> read(TopicPartition partition, long from, long end) {
    if (from >= end) {
      return List.of();
    }
    Map<String, Object> own = new HashMap<>(properties);
    own.remove(ConsumerConfig.GROUP_ID_CONFIG);
    own.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
    own.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, "false");
    try (KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(own, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, from);
      for (int polls = 0; polls < MOST_POLLS; polls++) {
        List<ConsumerRecord<byte[], byte[]>> records = consumer.poll(POLL).records(partition);
        if (!records.isEmpty() || consumer.position(partition) >= end) {
          return records;
        }
      }
      throw new TimeoutException("No record of " + partition + " came");
    }
  }

  private synchronized Admin admin() {
    if (admin == null) {
      try {
        admin = Admin.create(properties);
      } catch (KafkaException e) {
        if (e instanceof ConfigException || e.getCause() instanceof ConfigException) {
          throw e;
        }
        // The cause may quote a part of a password.
        throw new SetupException(
            SinkErrorCode.KAFKA_CLIENT_MISCONFIGURED,
            "Kafka's client cannot start with the properties under kafka.",
            "Check sasl.jaas.config, and the files and passwords of any key store or trust store.");
      }
    }
    return admin;
  }

  private <T> T query(Function<Admin, KafkaFuture<T>> request) {
    return ask(
        () -> Workers.result(request.apply(admin()).toCompletionStage().toCompletableFuture()));
  }

  private static <T> T ask(Supplier<T> question) {
    try {
      return question.get();
    } catch (KafkaException e) {
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      if (cause instanceof ConfigException
          || e instanceof AuthenticationException
          || e instanceof AuthorizationException) {
        throw new SetupException(
            SinkErrorCode.KAFKA_CLIENT_MISCONFIGURED,
            "The topics cannot be described: %s."
                .formatted((cause instanceof ConfigException ? cause : e).getMessage()),
            "Correct the properties under kafka., and let that user read the topics and describe them and their configs.");
      }
      throw new OutageException(
          SinkErrorCode.BROKERS_UNAVAILABLE,
          "The brokers of kafka.bootstrap.servers cannot describe the topics: " + e.getMessage(),
          "",
          e);
    }
  }
}
