package io.icewake.sink;

import io.icewake.failure.SetupException;
import io.icewake.sink.TopicAdmin.Topic;
import io.icewake.writer.Shard;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;

/** Stops a shard whose partition no longer has every change of its keys. */
record TopicChecks(TopicAdmin topics, Topic topic, TopicPartition partition) {
  /** What stands in for the daemon's {@code resync}. */
  static final String REBUILD =
      "To build the table anew, stop both connectors, delete the topic, drop the Iceberg table, start them again and have the source take a snapshot. To keep the old table, such as a history, give the new one another name under tables instead of dropping it.";

  /** Compares the topic with the one that a table's properties name, if they name one. */
  void requireSameAsStored(String table, Map<String, String> properties) {
    String stream = properties.get(Shard.STREAM);
    if (stream != null && !stream.equals(topic.label())) {
      throw new SetupException(
          SinkErrorCode.TOPIC_TABLE_MISMATCH,
          "The table %s holds %s, and cannot take %s.".formatted(table, stream, topic.label()),
          "If the topic was made anew, drop the table. If both topics exist, give them tables of different names.");
    }
    requireCount(properties.getOrDefault(Shard.COUNT, Integer.toString(topic.partitions())), topic);
  }

  /**
   * Asked after records are read and before they are committed, this proves that all of them were
   * sent to their partitions under one count.
   */
  void requireUnchanged() {
    Topic now = topics.describe(topic.name());
    if (!now.id().equals(topic.id())) {
      throw new SetupException(
          SinkErrorCode.TOPIC_RECORDS_LOST,
          "The topic %s was deleted and made anew, so changes may be missing."
              .formatted(topic.name()),
          "Drop its Iceberg table, restart the task, and have the source take a snapshot.");
    }
    requireCount(Integer.toString(topic.partitions()), now);
  }

  /** Checks that reading can go on at a stored offset. */
  void requireOffset(long offset) {
    requireKept(offset);
    long end = topics.end(partition);
    if (offset > end) {
      throw new SetupException(
          SinkErrorCode.TOPIC_RECORDS_LOST,
          "The table has %s up to offset %d, but it ends at %d, so Kafka has lost records."
              .formatted(partition, offset, end),
          REBUILD);
    }
  }

  void requireKept(long offset) {
    long start = topics.start(partition);
    if (start > offset) {
      throw new SetupException(
          SinkErrorCode.TOPIC_RECORDS_LOST,
          "Kafka has deleted offsets %d to %d of %s, which the table needs."
              .formatted(offset, start - 1, partition),
          "Raise the topic's retention. " + REBUILD);
    }
  }

  /** Where a shard that has no rows yet begins. */
  long firstOffset(boolean mayBePartial) {
    long start = topics.start(partition);
    if (start > 0 && !mayBePartial) {
      throw new SetupException(
          SinkErrorCode.TOPIC_RECORDS_LOST,
          "Kafka has deleted the first %d offsets of %s, so the table would lack rows."
              .formatted(start, partition),
          "Have the source take a new snapshot, and set source.partial-topics to true.");
    }
    if (!misplaced(partition.partition()).isEmpty() && hadFewerPartitions()) {
      throw new SetupException(
          SinkErrorCode.TOPIC_KEYS_MOVED,
          "The topic %s had fewer than %d partitions when its oldest records came, so one key may be in two of them."
              .formatted(topic.name(), topic.partitions()),
          REBUILD);
    }
    return start;
  }

  private record PartitionedKey(int hash, int partition) {}

  /** No count explains the partitions that a partitioner of the user's own has chosen. */
  private boolean hadFewerPartitions() {
    List<PartitionedKey> strays = new ArrayList<>();
    IntStream.range(0, topic.partitions()).forEach(each -> strays.addAll(misplaced(each)));
    return !strays.isEmpty()
        && IntStream.range(1, topic.partitions())
            .anyMatch(count -> strays.stream().allMatch(key -> key.hash % count == key.partition));
  }

  private List<PartitionedKey> misplaced(int number) {
    return topics.oldestKeys(new TopicPartition(topic.name(), number)).stream()
        .map(key -> new PartitionedKey(Utils.toPositive(Utils.murmur2(key)), number))
        .filter(key -> key.hash % topic.partitions() != number)
        .toList();
  }

  private static void requireCount(String count, Topic now) {
    if (!count.equals(Integer.toString(now.partitions()))) {
      throw new SetupException(
          SinkErrorCode.TOPIC_KEYS_MOVED,
          "The topic %s has grown from %s to %d partitions, which moves keys between them. The table keeps its last true rows."
              .formatted(now.name(), count, now.partitions()),
          REBUILD);
    }
  }
}
