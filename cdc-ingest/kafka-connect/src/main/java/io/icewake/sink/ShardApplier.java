package io.icewake.sink;

import io.icewake.apply.TableApplier;
import io.icewake.catalog.InternalTables;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.config.Settings;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ChangeEnvelope.Operation;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.RejectedValues;
import io.icewake.rows.TableRules;
import io.icewake.sink.TopicAdmin.Topic;
import io.icewake.sink.TopicTables.TopicSource;
import io.icewake.writer.Shard;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableWriter;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * Takes one partition's records into its shard, and commits them with their offset. After any
 * exception but an {@link UnreadableRecordException} it is spent.
 */
final class ShardApplier implements AutoCloseable {
  private static final Duration MARKER_CHECK_INTERVAL = Duration.ofMinutes(5);

  private final TopicPartition partition;
  private final TopicChecks checks;
  private final TableRules rules;
  private final ShardWriter shard;
  private final Runnable beforeCommit;
  private final TableApplier applier;
  private final ShardDecoder decoder;
  private final KeySchemaGuard keySchemas;
  private final KeyChangeHandler keyChanges;
  private final TruncateTracker truncates;
  private final RedeliveryFilter redeliveries;
  private final ShardRowHandler changes;
  private final TombstoneFilter tombstones;
  private final CompactionGuard compaction;
  private final ReplicaIdentityGuard identity;
  private final IntervalTimer markers;
  private long nextOffset;
  private long committed;

  /** While records are read again, a commit before this offset would take rows from readers. */
  private long readBefore;

  /** Whether the next commit is due even with no new record. */
  private boolean commitRequired;

  private boolean rewound;

  private ShardApplier(
      SinkServices services,
      TopicChecks checks,
      TableRules rules,
      ShardWriter shard,
      SchemaPlanner schemas,
      Runnable beforeCommit) {
    partition = checks.partition();
    this.checks = checks;
    this.rules = rules;
    this.shard = shard;
    this.beforeCommit = beforeCommit;
    Settings settings = services.settings().common();
    boolean partial = services.settings().takesPartialTopics();
    Optional<Stamp> stamp = writer().stamp();
    nextOffset =
        stamp.isPresent() ? Long.parseLong(stamp.get().position()) : checks.firstOffset(partial);
    committed = nextOffset;
    // With no offset stored, a later loss of records would pass for the partition's beginning.
    commitRequired = stamp.isEmpty() && partial;
    checks.requireOffset(nextOffset);
    ShardState stored =
        stamp.isPresent()
            ? ShardState.of(stamp.get())
            : ShardState.first(nextOffset, CompactionGuard.first(services, partition));
    tombstones = new TombstoneFilter(stored);
    compaction =
        new CompactionGuard(services, partition, rules.mode(), stored.compactionOrInferred());
    RejectedValues rejected =
        new RejectedValues(
            services.catalog(), settings.name(), rules.name(), stored.rejectedValues());
    rejected.publish(stored.rejectedFiles());
    applier = new TableApplier(rules, writer(), rejected);
    keySchemas = new KeySchemaGuard(checks.topic(), shard, stored);
    keyChanges = new KeyChangeHandler(shard, services.clock(), settings.retry().giveUpAfter());
    truncates = new TruncateTracker(shard, rules.mode(), stored);
    decoder =
        new ShardDecoder(
            services.settings(), rules, shard, schemas, keyChanges, truncates, applier);
    identity = new ReplicaIdentityGuard(shard, partial);
    redeliveries = new RedeliveryFilter(stored.redeliveries());
    changes =
        new ShardRowHandler(
            applier,
            rules.mode(),
            decoder,
            keyChanges,
            truncates,
            redeliveries,
            compaction,
            identity);
    markers = new IntervalTimer(services.clock(), MARKER_CHECK_INTERVAL);
  }

  /**
   * Opens the shard at the offset that the table has. It reads no data file.
   *
   * @param beforeCommit may throw to keep an offset from being stored
   */
  static ShardApplier open(
      SinkServices services,
      Topic topic,
      TopicPartition partition,
      TopicSource source,
      Runnable beforeCommit) {
    TableRules rules =
        new TableRules(services.settings().forDatabase(source.database()), source.table());
    TableIdentifier table = rules.identifier();
    if (InternalTables.isReserved(table)) {
      throw new SetupException(
          StandardErrorCode.SETTING_UNUSABLE,
          "The name %s is icewake's own.".formatted(table),
          "Give %s another under tables.".formatted(rules.name()));
    }
    TopicChecks checks = new TopicChecks(services.topics(), topic, partition);
    InternalTables.find(services.catalog(), table)
        .ifPresent(found -> checks.requireSameAsStored(table.toString(), found.properties()));
    Shard which = new Shard(topic.label(), partition.partition(), topic.partitions());
    ShardWriter shard = services.writers().openShard(table, rules.options(), which);
    try {
      SchemaPlanner schemas = new SchemaPlanner(services, rules, shard);
      schemas.open(() -> services.catalog().loadTable(table));
      ShardApplier opened = new ShardApplier(services, checks, rules, shard, schemas, beforeCommit);
      opened.followOthers();
      opened.rewound = false;
      return opened;
    } catch (RuntimeException e) {
      shard.rows().close();
      throw e;
    }
  }

  TableIdentifier table() {
    return rules.identifier();
  }

  TableWriter writer() {
    return shard.rows();
  }

  /** The offset of the first record that is not yet taken. */
  long nextOffset() {
    return nextOffset;
  }

  OptionalLong storedOffset() {
    return writer().stamp().isPresent() ? OptionalLong.of(committed) : OptionalLong.empty();
  }

  /** Whether the table has all of the partition. It asks the brokers. */
  boolean isAtEnd() {
    return committed >= checks.topics().end(partition);
  }

  /** Whether {@link #nextOffset} has gone back since the last call. */
  boolean takeRewind() {
    boolean was = rewound;
    rewound = false;
    return was;
  }

  /**
   * A consumer passes over deleted offsets in silence, as it does over compacted ones. It also goes
   * back by itself when a broker has lost the partition's end, whose offsets are then used again.
   */
  void beginPoll(long firstOffset) {
    if (firstOffset > nextOffset) {
      checks.requireKept(nextOffset);
    } else if (firstOffset < nextOffset) {
      checks.requireUnchanged();
      checks.requireOffset(nextOffset);
    }
  }

  /** Takes a record, and tells whether it could. If not, give it again later. */
  boolean take(SinkRecord record) {
    if (record.originalKafkaOffset() < nextOffset) {
      return true;
    }
    crossGap(record.originalKafkaOffset());
    ChangeEnvelope envelope = ChangeEnvelope.of(record).orElse(null);
    if (envelope != null && !envelope.table().equals(rules.name())) {
      throw new SetupException(
          SinkErrorCode.TOPIC_TABLE_MISMATCH,
          "The topic %s carries both %s and %s."
              .formatted(partition.topic(), rules.name(), envelope.table()),
          "Give each table a topic of its own.");
    }
    if (envelope != null || record.value() == null) {
      keySchemas.check(record);
    }
    if (envelope == null) {
      if (record.value() == null && record.key() != null && tombstones.standsForDelete(record)) {
        changes.takeTombstone(record);
      }
    } else if (envelope.operation() == Operation.TRUNCATE) {
      takeTruncate(record, envelope);
      return true;
    } else if (!changes.take(record, envelope)) {
      return false;
    }
    advance(record, envelope != null && envelope.operation() == Operation.DELETE);
    return true;
  }

  /** Goes on without a record. */
  void skip(SinkRecord record) {
    advance(record, false);
    tombstones.missed();
  }

  /**
   * Goes on to an offset below which nothing is left to take. A dropped record or a transaction's
   * marker must look like neither one still to be read nor, once Kafka has deleted it, a lost one.
   */
  void skipTo(long offset) {
    if (offset > nextOffset) {
      checks.requireKept(nextOffset);
      crossGap(offset);
    }
  }

  /** With no record to take, does what other shards may be waiting for. */
  void idle() {
    keyChanges.flushDeletes();
  }

  /**
   * Follows what other shards have committed, and commits the records so far.
   *
   * @param flowing false while a record waits
   */
  void refreshAndCommit(boolean flowing) {
    writer().refresh();
    followOthers();
    keyChanges.requireProgress(partition.toString());
    if (flowing && (nextOffset < readBefore || (nextOffset == committed && markers.fires()))) {
      checks.requireKept(nextOffset);
      crossGap(checks.topics().nextRecord(partition, nextOffset));
    }
    commitRequired |= compaction.catchUp(nextOffset);
    commit();
  }

  @Override
  public void close() {
    applier.close();
  }

  private void crossGap(long offset) {
    if (offset > nextOffset) {
      compaction.requireHarmless(nextOffset, offset);
      tombstones.missed();
      nextOffset = offset;
    }
  }

  private void advance(SinkRecord record, boolean isDelete) {
    nextOffset = record.originalKafkaOffset() + 1;
    tombstones.passed(record, isDelete);
    compaction.passed(record);
    keyChanges.stopWaiting();
  }

  private void followOthers() {
    keySchemas.compareWithOthers();
    decoder.followOthers();
    SourceOffset truncate = truncates.committed();
    if (truncate != null && truncates.isNew(truncate) && rules.mode() != TableMode.HISTORY) {
      truncate(truncate);
    }
  }

  private void takeTruncate(SinkRecord record, ChangeEnvelope envelope) {
    SourceOffset truncate = SourceOffset.inLog(envelope);
    if (truncate == null) {
      throw new UnreadableRecordException(
          SinkErrorCode.TRUNCATE_UNORDERED,
          "The truncate has no place in the source's log by which other partitions could follow it.",
          "Only those of PostgreSQL, MySQL and MariaDB have.");
    }
    writer().refresh();
    followOthers();
    if (rewound) {
      return;
    }
    advance(record, false);
    // A history takes every truncate once, whichever partition it is sent to again.
    if (truncates.isNew(truncate) && !truncates.isCommitted(truncate)) {
      truncate(truncate);
      commit();
    }
  }

  private void truncate(SourceOffset truncate) {
    keyChanges.flushDeletes();
    keyChanges.stopWaiting();
    commitRequired = true;
    OptionalLong again = truncates.follow(truncate);
    if (decoder.stored() != null) {
      truncates.apply();
    }
    if (again.isPresent()) {
      checks.requireKept(again.getAsLong());
      readBefore = Math.max(readBefore, nextOffset);
      nextOffset = again.getAsLong();
      rewound = true;
      tombstones.reset();
      compaction.rewound();
      redeliveries.reset();
    }
  }

  private void commit() {
    if ((nextOffset == committed && !commitRequired)
        || nextOffset < readBefore
        || decoder.stored() == null) {
      return;
    }
    keyChanges.flushDeletes();
    checks.requireUnchanged();
    beforeCommit.run();
    applier.commit(
        Long.toString(nextOffset),
        (rejectedValues, rejectedFiles) ->
            new ShardState(
                    keySchemas.digest(),
                    truncates.followed(),
                    truncates.mark(nextOffset),
                    redeliveries.stored(),
                    tombstones.isAfterDelete(),
                    tombstones.latestTime(),
                    compaction.store(),
                    rejectedValues,
                    rejectedFiles,
                    writer().stats().indexBytes())
                .stored());
    committed = nextOffset;
    commitRequired = false;
    identity.reset();
  }
}
