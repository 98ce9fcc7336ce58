package io.icewake.sink;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.metrics.Gauge;
import org.apache.kafka.common.metrics.MetricValueProvider;
import org.apache.kafka.common.metrics.PluginMetrics;
import org.apache.kafka.common.metrics.Sensor;
import org.apache.kafka.connect.sink.ErrantRecordReporter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTaskContext;

/** Calls one task as a Kafka Connect worker does. */
final class FakeWorker implements SinkTaskContext {
  final IcewakeSinkTask task;
  final Set<TopicPartition> paused = new HashSet<>();

  /** The records that a transform drops. */
  Predicate<SinkRecord> drops = record -> false;

  private final Map<String, Gauge<?>> gauges = new HashMap<>();
  private final FakeBrokers brokers;
  private final ErrantRecordReporter reporter;
  private final Map<TopicPartition, Long> positions = new LinkedHashMap<>();
  private final Map<TopicPartition, Long> seeks = new HashMap<>();

  FakeWorker(IcewakeSinkTask task, FakeBrokers brokers, ErrantRecordReporter reporter) {
    this.task = task;
    this.brokers = brokers;
    this.reporter = reporter;
    task.initialize(this);
  }

  /** The group's offset is at the end, so a task that does not seek loses records. */
  void assign(Collection<TopicPartition> partitions) {
    partitions.forEach(partition -> positions.put(partition, brokers.end(partition)));
    task.open(partitions);
  }

  void revoke(Collection<TopicPartition> partitions) {
    rewind();
    task.close(partitions);
    partitions.forEach(positions::remove);
    partitions.forEach(paused::remove);
  }

  void poll(int mostOfAPartition) {
    rewind();
    List<SinkRecord> records = new ArrayList<>();
    for (TopicPartition partition : positions.keySet()) {
      if (!paused.contains(partition)) {
        if (positions.get(partition) > brokers.end(partition)) {
          positions.put(partition, brokers.start(partition));
        }
        for (SinkRecord record :
            brokers.of(partition).read(partition, positions.get(partition), mostOfAPartition)) {
          records.add(record);
          positions.put(partition, record.kafkaOffset() + 1);
        }
      }
    }
    records.removeIf(drops);
    task.put(records);
  }

  long position(TopicPartition partition) {
    return positions.get(partition);
  }

  Object metric(String name) {
    return gauges.get(name).value(null, 0);
  }

  /** What the task would have the group commit. Connect asks before it makes the next seeks. */
  Map<Integer, Long> committable() {
    Map<TopicPartition, OffsetAndMetadata> consumed = new HashMap<>();
    positions.forEach((partition, at) -> consumed.put(partition, new OffsetAndMetadata(at)));
    Map<Integer, Long> offsets = new HashMap<>();
    task.preCommit(consumed).forEach((name, at) -> offsets.put(name.partition(), at.offset()));
    return offsets;
  }

  private void rewind() {
    requireAssigned(seeks.keySet());
    positions.putAll(seeks);
    seeks.clear();
  }

  private void requireAssigned(Collection<TopicPartition> partitions) {
    if (!positions.keySet().containsAll(partitions)) {
      throw new IllegalStateException(partitions + " are not all assigned");
    }
  }

  @Override
  public Map<String, String> configs() {
    throw new UnsupportedOperationException();
  }

  @Override
  public void offset(Map<TopicPartition, Long> offsets) {
    seeks.putAll(offsets);
  }

  @Override
  public void offset(TopicPartition partition, long offset) {
    seeks.put(partition, offset);
  }

  @Override
  public void timeout(long millis) {}

  @Override
  public Set<TopicPartition> assignment() {
    return Set.copyOf(positions.keySet());
  }

  @Override
  public void pause(TopicPartition... partitions) {
    requireAssigned(List.of(partitions));
    paused.addAll(List.of(partitions));
  }

  @Override
  public void resume(TopicPartition... partitions) {
    requireAssigned(List.of(partitions));
    List.of(partitions).forEach(paused::remove);
  }

  @Override
  public void requestCommit() {}

  @Override
  public ErrantRecordReporter errantRecordReporter() {
    return reporter;
  }

  @Override
  public PluginMetrics pluginMetrics() {
    return new PluginMetrics() {
      @Override
      public MetricName metricName(
          String name, String description, LinkedHashMap<String, String> tags) {
        return new MetricName(name, "plugins", description, tags);
      }

      @Override
      public void addMetric(MetricName name, MetricValueProvider<?> provider) {
        gauges.put(name.name(), (Gauge<?>) provider);
      }

      @Override
      public void removeMetric(MetricName name) {
        throw new UnsupportedOperationException();
      }

      @Override
      public Sensor addSensor(String name) {
        throw new UnsupportedOperationException();
      }

      @Override
      public void removeSensor(String name) {
        throw new UnsupportedOperationException();
      }
    };
  }
}
