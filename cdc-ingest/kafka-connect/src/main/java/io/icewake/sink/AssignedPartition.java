package io.icewake.sink;

import static java.util.Objects.requireNonNull;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.config.Settings;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.Failures;
import io.icewake.sink.TopicAdmin.Topic;
import io.icewake.sink.TopicTables.TopicSource;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableStateException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One partition that a task is assigned: where it is read, and what follows a failure. There is one
 * recovery, which is also how a rebalance and a restart go: the shard is opened again, and the
 * partition read from the offset that the table has. A failure that lasts suspends this partition
 * alone, which is still tried now and then.
 */
final class AssignedPartition implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(AssignedPartition.class);
  private static final Duration FIRST_WAIT = Duration.ofMillis(250);
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(20);
  private static final Duration WHILE_SUSPENDED = Duration.ofMinutes(1);
  private static final int REST_PER_TIME_LOST = 4;
  private static final Duration LONGEST_REST = Duration.ofMinutes(10);
  private static final Duration WHILE_UNSETTLED = Duration.ofSeconds(10);

  private final TopicPartition name;
  private final SinkServices services;
  private final Settings settings;
  private final DeadLetterQueue deadLetters;
  private final IntervalTimer reminders;
  private final Deque<SinkRecord> waiting = new ArrayDeque<>();

  /** Null until the partition is open. */
  private @Nullable Topic topic;

  /** Null also while no record has told which table the topic carries. */
  private @Nullable ShardApplier feed;

  private OptionalLong seek = OptionalLong.empty();
  private long reportedBelow;
  private @Nullable Instant failingSince;
  private long failedAt;
  private Instant retryAt = Instant.MIN;
  private int failures;
  private boolean refusedBefore;
  private @Nullable Suspension suspension;

  /** Whether the first waiting record has met an {@link BlockedRecordException}. */
  private boolean unsettled;

  AssignedPartition(TopicPartition name, SinkServices services, DeadLetterQueue deadLetters) {
    this.name = name;
    this.services = services;
    this.settings = services.settings().common();
    this.deadLetters = deadLetters;
    reminders = new IntervalTimer(services.clock(), WHILE_SUSPENDED);
  }

  /** Takes this partition's records of one poll. */
  void put(List<SinkRecord> records) {
    guard(
        () -> {
          if (topic == null) {
            if (!services.clock().instant().isBefore(retryAt)) {
              open();
            }
          } else if (seek.isEmpty()) {
            take(records);
          }
        });
  }

  /** Commits, or else looks at what others have done to the table. */
  void commit() {
    guard(
        () -> {
          if (feed != null) {
            feed.refreshAndCommit(waiting.isEmpty());
            // Only an offset past the one of the failure shows that it is over.
            if ((failingSince != null || suspension != null)
                && !unsettled
                && (feed.nextOffset() > failedAt || feed.isAtEnd())) {
              recovered();
            }
          } else if (topic != null) {
            // A first record that could not be read may not have come again yet.
            if (suspension == null
                || services.topics().start(name) >= services.topics().end(name)) {
              recovered();
            }
            TopicTables.find(services.catalog(), topic).ifPresent(this::bind);
          }
        });
  }

  /**
   * Hears that Connect has dealt with all offsets below this, also those that it kept to itself.
   */
  void consumed(long offset) {
    if (seek.isEmpty() && waiting.isEmpty()) {
      withApplier(open -> open.skipTo(offset));
    }
  }

  Optional<Suspension> suspension() {
    return Optional.ofNullable(suspension);
  }

  /** Lends the open shard, if there is one. */
  void withApplier(Consumer<ShardApplier> work) {
    guard(() -> Optional.ofNullable(feed).ifPresent(work));
  }

  OptionalLong takeSeek() {
    OptionalLong taken = seek;
    seek = OptionalLong.empty();
    return taken;
  }

  boolean isPaused() {
    return topic == null || !waiting.isEmpty();
  }

  OptionalLong storedOffset() {
    return feed == null ? OptionalLong.empty() : feed.storedOffset();
  }

  long bufferedBytes() {
    return feed == null ? 0 : feed.writer().bufferedBytes();
  }

  /** Drops whatever is not committed. */
  @Override
  public void close() {
    ShardApplier open = feed;
    feed = null;
    topic = null;
    unsettled = false;
    seek = OptionalLong.empty();
    waiting.clear();
    if (open != null) {
      open.close();
    }
  }

  @Override
  public String toString() {
    return name.toString();
  }

  private void open() {
    topic = services.topics().describe(name.topic());
    TopicTables.find(services.catalog(), topic)
        .ifPresentOrElse(this::bind, () -> readFrom(services.topics().start(name)));
  }

  private void bind(TopicSource source) {
    feed = ShardApplier.open(services, requireNonNull(topic), name, source, deadLetters::confirm);
    LOG.info("{} goes to {} from offset {}", name, feed.table(), feed.nextOffset());
    readFrom(feed.nextOffset());
  }

  private void readFrom(long offset) {
    unsettled = false;
    waiting.clear();
    seek = OptionalLong.of(offset);
  }

  private void take(List<SinkRecord> records) {
    if (feed != null && waiting.isEmpty() && !records.isEmpty()) {
      feed.beginPoll(records.get(0).originalKafkaOffset());
    }
    waiting.addAll(records);
    boolean rests = unsettled && services.clock().instant().isBefore(retryAt);
    while (!rests && !waiting.isEmpty() && take(waiting.element())) {
      if (unsettled) {
        recovered();
      }
      waiting.poll();
      followRewind();
    }
    if (feed != null && (records.isEmpty() || !waiting.isEmpty())) {
      feed.idle();
    }
  }

  /** Tells whether the record is dealt with. */
  private boolean take(SinkRecord record) {
    try {
      if (feed != null) {
        return feed.take(record);
      }
      Topic known = requireNonNull(topic);
      ChangeEnvelope.of(record)
          .map(first -> TopicTables.record(services.catalog(), known, TopicSource.by(known, first)))
          .ifPresent(this::bind);
    } catch (BlockedRecordException e) {
      // The first look may have come just before another partition's record with the step between.
      if (unsettled) {
        suspend(e.suspension());
      }
      unsettled = true;
      retryAt = services.clock().instant().plus(WHILE_UNSETTLED);
      return false;
    } catch (UnreadableRecordException e) {
      if (record.originalKafkaOffset() >= reportedBelow) {
        deadLetters.report(record, e);
        reportedBelow = record.originalKafkaOffset() + 1;
      }
      if (feed != null) {
        feed.skip(record);
      }
    }
    return true;
  }

  private void followRewind() {
    if (feed != null && feed.takeRewind()) {
      readFrom(feed.nextOffset());
    }
  }

  private void guard(Runnable work) {
    Instant began = services.clock().instant();
    try {
      work.run();
      followRewind();
    } catch (RuntimeException e) {
      failedAt = Math.max(failedAt, feed == null ? 0 : feed.nextOffset());
      close();
      failed(e);
      if (!(e instanceof StaleWriterException)) {
        leaveTimeForOthers(began);
      }
    }
  }

  /** A failure can take minutes of a library's own retries, in which the whole task waits. */
  private void leaveTimeForOthers(Instant began) {
    Instant now = services.clock().instant();
    Duration rest = Duration.between(began, now).multipliedBy(REST_PER_TIME_LOST);
    Instant until = now.plus(Collections.min(List.of(rest, LONGEST_REST)));
    retryAt = until.isAfter(retryAt) ? until : retryAt;
  }

  private void failed(RuntimeException failure) {
    String cause = CatalogSecrets.describe(failure, settings.target());
    Failures.Kind kind = Failures.kind(failure);
    Instant now = services.clock().instant();
    Instant since = Objects.requireNonNullElse(failingSince, now);
    failingSince = since;
    if (failure instanceof TableStateException) {
      // Another task's truncate may have just taken a row that this one was about to read.
      if (refusedBefore) {
        suspend("%s cannot go on. %s".formatted(name, withFix(cause)), null);
        return;
      }
      refusedBefore = true;
    } else if (kind != Failures.Kind.OUTAGE) {
      suspend(cause, kind == Failures.Kind.BUG ? failure : null);
      return;
    } else if (since.plus(settings.retry().giveUpAfter()).isBefore(now)) {
      suspend(
          "%s has failed since %s. Mend this, and restart the task if it has stopped: %s"
              .formatted(name, since, cause),
          null);
      return;
    }
    long wait =
        Math.min(FIRST_WAIT.toMillis() << Math.min(failures++, 10), LONGEST_WAIT.toMillis());
    retryAt = now.plusMillis(wait);
    if (failure instanceof StaleWriterException) {
      LOG.info("{} is opened again: {}", name, cause);
    } else {
      LOG.warn("{} is opened again in {} s: {}", name, wait / 1e3, cause);
    }
  }

  private void suspend(String cause, @Nullable RuntimeException bug) {
    suspend(new Suspension(Suspension.Kind.SUSPENDED, cause, bug));
    retryAt = services.clock().instant().plus(WHILE_SUSPENDED);
  }

  private void suspend(Suspension next) {
    if (reminders.fires() || !next.equals(suspension)) {
      if (next.kind() == Suspension.Kind.HELD_BACK) {
        LOG.warn("{} is paused. {}", name, next.cause());
      } else {
        LOG.error("{} is suspended. {}", name, next.cause(), next.bug());
      }
    }
    suspension = next;
  }

  /** A second sentence is the writer's own fix, and nobody should delete a topic for a typo. */
  private static String withFix(String refusal) {
    String kept = refusal.replaceFirst(" (Run|Drop what is left of it, and) resync.*", "");
    return kept.contains(". ") ? kept : kept + " " + TopicChecks.REBUILD;
  }

  private void recovered() {
    if (suspension != null) {
      LOG.info("{} goes on", name);
    }
    suspension = null;
    unsettled = false;
    failingSince = null;
    failures = 0;
    refusedBefore = false;
  }
}
