package io.icewake.sink;

import io.icewake.concurrent.IntervalTimer;
import io.icewake.config.Settings;
import io.icewake.maintenance.MaintenanceScheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.ErrantRecordReporter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * Routes a task's records to its tables' inboxes, and keeps them all within {@code commit.buffer}.
 * Only Connect's thread calls it, and waits only in {@link #close} and {@link #stop}.
 *
 * <p>The inboxes share an eighth of the buffer. The writers spill at three quarters, which leaves
 * an eighth for the other tables while one that holds all of that is stuck.
 */
final class SinkCoordinator {
  private record Buffer(SinkTable table, AssignedPartition partition, long bytes) {}

  private final SinkServices services;
  private final Settings settings;
  private final @Nullable ErrantRecordReporter reporter;
  private final Map<String, SinkTable> tables = new LinkedHashMap<>();
  private final MaintenanceScheduler maintenance;
  private final IntervalTimer reports;
  private CompletableFuture<?> report = CompletableFuture.completedFuture(null);

  /** Whether tables that are yet to spill hold nearly all of the buffer. */
  private boolean exhausted;

  private volatile List<AssignedPartition> partitions = List.of();

  SinkCoordinator(SinkServices services, @Nullable ErrantRecordReporter reporter) {
    this.services = services;
    this.reporter = reporter;
    settings = services.settings().common();
    maintenance =
        new MaintenanceScheduler(
            settings, services.workers(), services.clock(), settings.maintenance().enabled());
    reports = new IntervalTimer(services.clock(), SuspensionReports.PERIOD);
  }

  /** The assigned partitions. Any thread may ask for them and their status. */
  List<AssignedPartition> partitions() {
    return partitions;
  }

  void open(Collection<TopicPartition> opened) {
    for (TopicPartition name : opened) {
      tables
          .computeIfAbsent(name.topic(), topic -> new SinkTable(services))
          .assign(name, new DeadLetterQueue(reporter));
    }
    listPartitions();
  }

  /** Takes what one poll gave, which may be nothing, and starts whatever is due. */
  void put(Collection<SinkRecord> records) {
    Map<TopicPartition, List<SinkRecord>> batches = new HashMap<>();
    for (SinkRecord record : records) {
      TopicPartition name =
          new TopicPartition(record.originalTopic(), record.originalKafkaPartition());
      batches.computeIfAbsent(name, first -> new ArrayList<>()).add(record);
    }
    tables.values().forEach(table -> table.put(batches));
    keepWithinBuffer();
    tables.values().forEach(table -> table.commitIfDue(maintenance));
    maintenance.advance(List.of(), false);
    tables.values().removeIf(SinkTable::isFinished);
    if (report.isDone() && reports.fires()) {
      Map<String, Suspension> suspended = suspendedTopics();
      if (!suspended.isEmpty() && suspensionOfAll().isEmpty()) {
        report =
            services.workers().inBackground(() -> new SuspensionReports(services).renew(suspended));
      }
    }
  }

  /** Takes the offsets that Connect has reached, which may lie past its last record. */
  void consumed(Map<TopicPartition, Long> offsets) {
    tables.values().forEach(table -> table.consumed(offsets));
  }

  /** Whether a partition's table has as many records waiting as memory allows. */
  boolean isFull(AssignedPartition partition) {
    long share = settings.commit().bufferBytes() / 8 / tables.size();
    return exhausted || partition.queuedBytes() > share;
  }

  void close(Collection<TopicPartition> closed, Duration patience) {
    CompletableFuture<?> committed = forAll(table -> table.revoke(closed));
    listPartitions();
    services.workers().await(committed, patience);
  }

  /** What a slow table still uses is closed when it has ended, which may be after the patience. */
  void stop(Duration patience) {
    maintenance.close();
    // Not on a worker, since closing the workers interrupts them and waits for them.
    Executor ownThread = work -> SinkServices.startDaemon(work, "icewake-sink-stop");
    CompletableFuture<?> stopped =
        forAll(SinkTable::close)
            .whenCompleteAsync((result, failure) -> services.close(), ownThread);
    services.workers().await(stopped, patience);
  }

  /**
   * A suspension, if every table of the task has one. The task can then fail at no cost to another
   * table, which shows the cause at once, also while the catalog is away.
   */
  Optional<Suspension> suspensionOfAll() {
    Map<String, Suspension> suspended = suspendedTopics();
    return partitions.stream().allMatch(each -> suspended.containsKey(each.name().topic()))
        ? suspended.values().stream().findFirst()
        : Optional.empty();
  }

  private Map<String, Suspension> suspendedTopics() {
    Map<String, Suspension> suspended = new LinkedHashMap<>();
    for (AssignedPartition partition : partitions) {
      partition
          .suspension(Suspension.Kind.SUSPENDED)
          .ifPresent(found -> suspended.putIfAbsent(partition.name().topic(), found));
    }
    return suspended;
  }

  private void keepWithinBuffer() {
    long limit = settings.commit().bufferBytes();
    long spilling = 0;
    List<Buffer> buffers = new ArrayList<>();
    for (SinkTable table : tables.values()) {
      for (AssignedPartition partition : table.buffers()) {
        long bytes = partition.status().bufferedBytes();
        if (table.isSpilling()) {
          spilling += bytes;
        } else if (bytes > 0) {
          buffers.add(new Buffer(table, partition, bytes));
        }
      }
    }
    long room = Math.min(limit / 4 * 3, limit / 8 * 7 - spilling);
    exhausted = room < limit / 32;
    long used = buffers.stream().mapToLong(Buffer::bytes).sum();
    if (used > room) {
      buffers.sort(Comparator.comparingLong(Buffer::bytes).reversed());
      for (int i = 0; i < buffers.size() && used > room / 2; i++) {
        buffers.get(i).table.spill(buffers.get(i).partition);
        used -= buffers.get(i).bytes;
      }
    }
  }

  private void listPartitions() {
    partitions = tables.values().stream().flatMap(table -> table.partitions().stream()).toList();
  }

  private CompletableFuture<?> forAll(Function<SinkTable, CompletableFuture<?>> work) {
    return CompletableFuture.allOf(
        tables.values().stream().map(work).toArray(CompletableFuture<?>[]::new));
  }
}
