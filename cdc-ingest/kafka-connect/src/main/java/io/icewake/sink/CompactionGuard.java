package io.icewake.sink;

import io.icewake.concurrent.IntervalTimer;
import io.icewake.failure.SetupException;
import io.icewake.sink.TopicAdmin.Compaction;
import io.icewake.writer.TableMode;
import java.time.Clock;
import java.time.Duration;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * Stops a shard that Kafka's compaction may have overtaken.
 *
 * <p>A consumer sees compaction only as a gap in the offsets. The gap is harmless while the unread
 * records are younger than {@code min.compaction.lag.ms}. After that it hides changes that a later
 * one of the same key has replaced. A mirror can do without those, unless the later one leaves out
 * a TOAST value, or is a tombstone that has outlived {@code delete.retention.ms} and is gone too.
 */
final class CompactionGuard {
  private static final Duration CONFIG_READ_INTERVAL = Duration.ofSeconds(10);
  private static final long LEAST_MILLIS_BETWEEN_IDLE_COMMITS = Duration.ofMinutes(10).toMillis();
  private static final String PREVENTION =
      "Raise the topic's min.compaction.lag.ms and delete.retention.ms above the longest lag or stop.";

  /**
   * What is stored with the shard. Times are in milliseconds.
   *
   * @param unreadSince no record that the shard has yet to read is older
   * @param begunAt when the shard had no rows, and so none for an older tombstone to delete
   * @param harshest of the topic's settings since the shard last had all of the partition
   * @param doubtfulBelow a record below this offset may follow a change that was never read
   * @param excusedBelow the user has accepted that records below this offset are missing
   */
  record Stored(
      long unreadSince,
      long begunAt,
      @Nullable Compaction harshest,
      long doubtfulBelow,
      long excusedBelow) {}

  private final TopicAdmin topics;
  private final Clock clock;
  private final TopicPartition partition;
  private final TableMode mode;
  private final boolean dropsRecords;
  private final IntervalTimer configReads;
  private Stored stored;
  private long unreadSince;
  private @Nullable Compaction present;
  private @Nullable Compaction harshest;
  private long doubtfulBelow;

  CompactionGuard(SinkServices services, TopicPartition partition, TableMode mode, Stored stored) {
    this.topics = services.topics();
    this.clock = services.clock();
    this.partition = partition;
    this.mode = mode;
    this.dropsRecords = services.settings().mayDropRecords();
    configReads = new IntervalTimer(clock, CONFIG_READ_INTERVAL);
    this.stored = stored;
    unreadSince = stored.unreadSince();
    harshest = stored.harshest();
    doubtfulBelow = stored.doubtfulBelow();
    readTopicConfig();
  }

  /** For a shard that has no rows yet. */
  static Stored first(SinkServices services, TopicPartition partition) {
    long excused = services.settings().takesPartialTopics() ? services.topics().end(partition) : 0;
    return new Stored(0, services.clock().millis(), null, 0, excused);
  }

  /** Takes note of a record that has been dealt with. */
  void passed(SinkRecord record) {
    Long time = record.timestamp();
    if (time != null && time > unreadSince) {
      unreadSince = Math.min(time, clock.millis());
    }
  }

  /** For a shard that goes back to an earlier offset. */
  void rewound() {
    unreadSince = 0;
  }

  /** Checks that the shard can do without the offsets from the first to just before the second. */
  void requireHarmless(long from, long to) {
    readTopicConfigIfDue();
    Compaction limits = harshest;
    long now = clock.millis();
    if (limits == null || now - unreadSince < limits.minLag()) {
      return;
    }
    boolean losesDeletes = now - Math.max(unreadSince, stored.begunAt) >= limits.deleteRetention();
    boolean losesChanges = mode != TableMode.MIRROR && to > stored.excusedBelow;
    boolean knownAlready = doubtfulBelow == Long.MAX_VALUE && !losesDeletes && !losesChanges;
    if (knownAlready || (dropsRecords && topics.hasEveryOffset(partition, from, to))) {
      return;
    }
    String gap =
        "Kafka's compaction has removed offsets %d to %d of %s".formatted(from, to - 1, partition);
    if (mode != TableMode.MIRROR && (losesChanges || losesDeletes)) {
      throw new SetupException(
          SinkErrorCode.TOPIC_COMPACTED,
          gap + ", and a history or soft-delete table needs every change.",
          "%s Then set source.partial-topics to true, and give the table another name under tables if it exists: the old one keeps its rows, and the new one is built from what the topic has."
              .formatted(PREVENTION));
    }
    if (losesDeletes) {
      throw new SetupException(
          SinkErrorCode.TOPIC_COMPACTED,
          gap
              + ", and the table is behind by more than delete.retention.ms, so it may have missed a delete.",
          PREVENTION + " Then drop the Iceberg table, which is built again from the topic.");
    }
    // The next commit narrows this to the partition's end, which spares a question for each gap.
    doubtfulBelow = Long.MAX_VALUE;
  }

  /** For a change that takes a TOAST value from the row as the shard has it. */
  void requireCurrentRow(long offset) {
    if (offset < doubtfulBelow) {
      throw new SetupException(
          SinkErrorCode.OLD_ROW_MISSING,
          "Offset %d of %s leaves out a large value, and Kafka's compaction may have removed the change that set it."
              .formatted(offset, partition),
          "Set REPLICA IDENTITY FULL on the source table. " + TopicChecks.REBUILD);
    }
  }

  /**
   * Checks whether the shard has read all that there is.
   *
   * @return whether that is worth a commit, so that a restart does not take quiet time for lag
   */
  boolean catchUp(long next) {
    Compaction limits = harshest;
    long now = clock.millis();
    if (limits == null || next < topics.end(partition)) {
      return false;
    }
    readTopicConfigIfDue();
    unreadSince = now;
    harshest = present;
    long spared = mode == TableMode.MIRROR ? limits.deleteRetention() : limits.minLag();
    return spared > 0
        && now - stored.unreadSince > Math.max(spared / 4, LEAST_MILLIS_BETWEEN_IDLE_COMMITS);
  }

  /** For the commit that follows. */
  Stored store() {
    readTopicConfigIfDue();
    if (doubtfulBelow == Long.MAX_VALUE) {
      doubtfulBelow = topics.end(partition);
    }
    stored = new Stored(unreadSince, stored.begunAt, harshest, doubtfulBelow, stored.excusedBelow);
    return stored;
  }

  private void readTopicConfigIfDue() {
    if (configReads.fires()) {
      readTopicConfig();
    }
  }

  /** Milder settings bring back nothing that harsher ones have removed. */
  private void readTopicConfig() {
    Compaction found = topics.compaction(partition.topic()).orElse(null);
    present = found;
    if (found != null) {
      Compaction before = harshest == null ? found : harshest;
      harshest =
          new Compaction(
              Math.min(before.minLag(), found.minLag()),
              Math.min(before.deleteRetention(), found.deleteRetention()));
    }
  }
}
