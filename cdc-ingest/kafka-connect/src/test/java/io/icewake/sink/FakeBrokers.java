package io.icewake.sink;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;

/** All topics of a cluster, by name. */
final class FakeBrokers implements TopicAdmin {
  final Map<String, FakeTopic> topics = new HashMap<>();

  FakeTopic of(TopicPartition partition) {
    return topics.get(partition.topic());
  }

  @Override
  public Topic describe(String name) {
    return topics.get(name).describe(name);
  }

  @Override
  public Optional<Compaction> compaction(String name) {
    return topics.get(name).compaction(name);
  }

  @Override
  public long start(TopicPartition partition) {
    return of(partition).start(partition);
  }

  @Override
  public long end(TopicPartition partition) {
    return of(partition).end(partition);
  }

  @Override
  public long nextRecord(TopicPartition partition, long from) {
    return of(partition).nextRecord(partition, from);
  }

  @Override
  public boolean hasEveryOffset(TopicPartition partition, long from, long to) {
    return of(partition).hasEveryOffset(partition, from, to);
  }

  @Override
  public List<byte[]> oldestKeys(TopicPartition partition) {
    return of(partition).oldestKeys(partition);
  }

  @Override
  public void close() {}
}
