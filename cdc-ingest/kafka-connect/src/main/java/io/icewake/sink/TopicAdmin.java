package io.icewake.sink;

import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;

/** What a task must know of its topics, and Kafka Connect does not tell it. */
interface TopicAdmin extends AutoCloseable {
  /** A topic as it is now. One that is deleted and made again has another id. */
  record Topic(String name, String id, int partitions) {
    String label() {
      return "the topic " + name + " (" + id + ")";
    }
  }

  /**
   * What Kafka's compaction spares, in milliseconds.
   *
   * @param minLag no younger record is removed
   * @param deleteRetention no younger tombstone is removed
   */
  record Compaction(long minLag, long deleteRetention) {}

  Topic describe(String name);

  /** Empty unless the topic's {@code cleanup.policy} has {@code compact}. */
  Optional<Compaction> compaction(String name);

  /** The lowest offset that Kafka has not deleted for its age or size. */
  long start(TopicPartition partition);

  /** The offset that the next record will get. */
  long end(TopicPartition partition);

  /** The offset of the first record from this one on, or else the end. Markers take offsets too. */
  long nextRecord(TopicPartition partition, long from);

  /** Whether each offset from the first to just before the second still has a record. */
  boolean hasEveryOffset(TopicPartition partition, long from, long to);

  /** The keys of some of the oldest records, as the producer sent them. */
  List<byte[]> oldestKeys(TopicPartition partition);

  @Override
  void close();
}
