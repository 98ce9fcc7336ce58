package io.icewake.sink;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.config.Settings;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One task's partitions, and when they spill, commit and are maintained. One thread uses it. */
final class SinkCoordinator {
  private static final Logger LOG = LoggerFactory.getLogger(SinkCoordinator.class);

  private final SinkServices services;
  private final DeadLetterQueue deadLetters;
  private final Map<TopicPartition, AssignedPartition> partitions = new LinkedHashMap<>();
  private final SinkUpkeep upkeep;
  private final IntervalTimer commits;
  private final IntervalTimer notices;
  private volatile Map<TopicPartition, Long> storedOffsets = Map.of();
  private volatile List<Suspension> suspensions = List.of();

  SinkCoordinator(SinkServices services, DeadLetterQueue deadLetters) {
    this.services = services;
    this.deadLetters = deadLetters;
    upkeep = new SinkUpkeep(services);
    commits = new IntervalTimer(services.clock(), services.settings().common().commit().interval());
    notices = new IntervalTimer(services.clock(), SuspensionReports.PERIOD);
  }

  void open(Collection<TopicPartition> opened) {
    for (TopicPartition name : opened) {
      AssignedPartition partition = new AssignedPartition(name, services, deadLetters);
      partitions.put(name, partition);
      partition.put(List.of());
    }
    noteProgress();
  }

  /** Takes what one poll gave, which may be nothing, and does whatever is due. */
  void put(List<SinkRecord> records) {
    Map<TopicPartition, List<SinkRecord>> batches = new HashMap<>();
    for (SinkRecord record : records) {
      TopicPartition name =
          new TopicPartition(record.originalTopic(), record.originalKafkaPartition());
      batches.computeIfAbsent(name, first -> new ArrayList<>()).add(record);
    }
    partitions.forEach((name, partition) -> partition.put(batches.getOrDefault(name, List.of())));
    keepWithinBuffer();
    if (commits.isDue()) {
      partitions.values().forEach(AssignedPartition::commit);
      partitions.values().forEach(upkeep::add);
      commits.restart();
    }
    upkeep.advance();
    if (notices.fires()) {
      tellConnector();
    }
    noteProgress();
  }

  /**
   * Takes the offsets that Connect has reached, which may lie past the last record that it gave.
   */
  void consumed(Map<TopicPartition, Long> offsets) {
    partitions.forEach(
        (name, partition) -> Optional.ofNullable(offsets.get(name)).ifPresent(partition::consumed));
  }

  /** Commits first, to spare the next owner that work. Should it be quicker, it wins. */
  void close(Collection<TopicPartition> closed) {
    for (TopicPartition name : closed) {
      AssignedPartition partition = partitions.get(name);
      if (partition != null) {
        partition.commit();
        partition.close();
        partitions.remove(name);
      }
    }
    noteProgress();
  }

  void stop() {
    upkeep.close();
    partitions.values().forEach(AssignedPartition::close);
    services.close();
  }

  /** Where the next poll must read. Until they are taken, those partitions' records are ignored. */
  Map<TopicPartition, Long> takeSeeks() {
    Map<TopicPartition, Long> seeks = new HashMap<>();
    partitions.forEach(
        (name, partition) -> partition.takeSeek().ifPresent(offset -> seeks.put(name, offset)));
    return seeks;
  }

  /** The partitions that can take no records at present. */
  Set<TopicPartition> held() {
    return partitions.entrySet().stream()
        .filter(entry -> entry.getValue().isPaused())
        .map(Map.Entry::getKey)
        .collect(Collectors.toSet());
  }

  /** The offsets that the tables have. Any thread may ask. */
  Map<TopicPartition, Long> storedOffsets() {
    return storedOffsets;
  }

  /** One for each partition that waits for a person. Any thread may ask. */
  List<Suspension> suspensions() {
    return suspensions;
  }

  /**
   * A suspension, if every table of the task has one. The task can then fail at no cost to another
   * table, which shows the cause at once, also while the catalog is away.
   */
  Optional<Suspension> suspensionOfAll() {
    Map<String, Suspension> suspended = suspendedTopics();
    return partitions.keySet().stream().allMatch(name -> suspended.containsKey(name.topic()))
        ? suspended.values().stream().findFirst()
        : Optional.empty();
  }

  private Map<String, Suspension> suspendedTopics() {
    Map<String, Suspension> suspended = new LinkedHashMap<>();
    partitions.forEach(
        (name, partition) ->
            partition
                .suspension()
                .filter(found -> found.kind() == Suspension.Kind.SUSPENDED)
                .ifPresent(found -> suspended.putIfAbsent(name.topic(), found)));
    return suspended;
  }

  private void tellConnector() {
    Map<String, Suspension> suspended = suspendedTopics();
    if (!suspended.isEmpty() && suspensionOfAll().isEmpty()) {
      Settings settings = services.settings().common();
      try {
        new SuspensionReports(settings.name())
            .renew(services.catalog(), suspended, services.clock().instant());
      } catch (RuntimeException e) {
        LOG.warn(
            "The connector's status cannot show the suspended tables yet: {}",
            CatalogSecrets.describe(e, settings.target()));
      }
    }
  }

  private void noteProgress() {
    suspensions = partitions.values().stream().flatMap(each -> each.suspension().stream()).toList();
    Map<TopicPartition, Long> offsets = new HashMap<>();
    partitions.forEach(
        (name, partition) -> partition.storedOffset().ifPresent(at -> offsets.put(name, at)));
    storedOffsets = offsets;
  }

  private void keepWithinBuffer() {
    long limit = services.settings().common().commit().bufferBytes();
    if (bufferedBytes() > limit) {
      List<AssignedPartition> largestFirst = new ArrayList<>(partitions.values());
      largestFirst.sort(Comparator.comparingLong(AssignedPartition::bufferedBytes).reversed());
      for (int i = 0; i < largestFirst.size() && bufferedBytes() > limit / 2; i++) {
        largestFirst.get(i).withApplier(feed -> feed.writer().spill());
      }
    }
  }

  private long bufferedBytes() {
    return partitions.values().stream().mapToLong(AssignedPartition::bufferedBytes).sum();
  }
}
