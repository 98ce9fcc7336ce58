package io.icewake.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.sink.SinkRecord;

/** One topic in memory, with Kafka's own choice of partition for a key. */
final class FakeTopic implements TopicAdmin {
  static final String NAME = "shop.public.items";

  private final List<NavigableMap<Long, SinkRecord>> logs = new ArrayList<>();
  private final List<Long> starts = new ArrayList<>();
  private final List<Long> ends = new ArrayList<>();
  private String id = UUID.randomUUID().toString();

  /** Null for a topic that is not compacted. */
  Compaction compaction;

  private final String name;
  private final Clock clock;

  FakeTopic(String name, int partitions, Clock clock) {
    this.name = name;
    this.clock = clock;
    growTo(partitions);
  }

  static TopicPartition partition(int number) {
    return new TopicPartition(NAME, number);
  }

  int partitions() {
    return logs.size();
  }

  void growTo(int partitions) {
    while (logs.size() < partitions) {
      logs.add(new TreeMap<>());
      starts.add(0L);
      ends.add(0L);
    }
  }

  void makeAnew() {
    int partitions = partitions();
    List.of(logs, starts, ends).forEach(List::clear);
    id = UUID.randomUUID().toString();
    growTo(partitions);
  }

  int partitionOf(Struct key) {
    return Utils.toPositive(Utils.murmur2(bytes(key))) % partitions();
  }

  synchronized void send(int partition, Struct key, Object value, String header) {
    long offset = ends.get(partition);
    SinkRecord record =
        new SinkRecord(
            name,
            partition,
            key == null ? null : key.schema(),
            key,
            value instanceof Struct struct ? struct.schema() : null,
            value,
            offset,
            clock.millis(),
            TimestampType.CREATE_TIME);
    if (header != null) {
      record.headers().addString(header, "as the default header converter gives it");
    }
    logs.get(partition).put(offset, record);
    ends.set(partition, offset + 1);
  }

  /** Appends a partition's last records again, as the retry of a producer does. */
  void retry(int partition, int count) {
    long end = ends.get(partition);
    for (SinkRecord old : List.copyOf(logs.get(partition).tailMap(end - count).values())) {
      logs.get(partition)
          .put(
              end,
              new SinkRecord(
                  name,
                  partition,
                  old.keySchema(),
                  old.key(),
                  old.valueSchema(),
                  old.value(),
                  end,
                  old.timestamp(),
                  old.timestampType()));
      end++;
    }
    ends.set(partition, end);
  }

  /** Removes the tombstones, as compaction does once they are old enough. */
  void removeTombstones() {
    logs.forEach(log -> log.values().removeIf(record -> record.value() == null));
  }

  /** Takes an offset in each partition, as the end of a producer's transaction does. */
  void mark() {
    ends.replaceAll(end -> end + 1);
  }

  /** Deletes every record, as retention does in the end. */
  void expire() {
    logs.forEach(NavigableMap::clear);
    starts.clear();
    starts.addAll(ends);
  }

  /** Takes a partition's last records away, as an unclean election of its leader does. */
  void loseEnd(int partition, int count) {
    ends.set(partition, ends.get(partition) - count);
    logs.get(partition).tailMap(ends.get(partition)).clear();
  }

  /** Keeps the last record of each key. */
  void compact() {
    for (NavigableMap<Long, SinkRecord> log : logs) {
      List<Object> seen = new ArrayList<>();
      log.descendingMap()
          .values()
          .removeIf(each -> seen.contains(each.key()) || !seen.add(each.key()));
    }
  }

  synchronized List<SinkRecord> read(TopicPartition partition, long from, int most) {
    return logs.get(partition.partition()).tailMap(from).values().stream().limit(most).toList();
  }

  @Override
  public Topic describe(String topic) {
    return new Topic(name, id, partitions());
  }

  @Override
  public Optional<Compaction> compaction(String topic) {
    return Optional.ofNullable(compaction);
  }

  @Override
  public boolean hasEveryOffset(TopicPartition partition, long from, long to) {
    return logs.get(partition.partition()).subMap(from, to).size() == to - from;
  }

  @Override
  public long start(TopicPartition partition) {
    return starts.get(partition.partition());
  }

  @Override
  public synchronized long end(TopicPartition partition) {
    return ends.get(partition.partition());
  }

  @Override
  public synchronized long nextRecord(TopicPartition partition, long from) {
    Long found = logs.get(partition.partition()).ceilingKey(from);
    return found == null ? end(partition) : found;
  }

  @Override
  public List<byte[]> oldestKeys(TopicPartition partition) {
    return read(partition, 0, 500).stream()
        .filter(record -> record.key() != null)
        .map(record -> bytes(record.key()))
        .toList();
  }

  @Override
  public void close() {}

  private static byte[] bytes(Object key) {
    return key.toString().getBytes(UTF_8);
  }
}
