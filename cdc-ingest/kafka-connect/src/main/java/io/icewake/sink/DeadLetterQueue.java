package io.icewake.sink;

import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.ErrantRecordReporter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/** Skips one partition's unreadable records, if the user has asked Kafka Connect for that. */
final class DeadLetterQueue {
  private final @Nullable ErrantRecordReporter reporter;
  private final List<Future<Void>> unconfirmed = new ArrayList<>();
  private long reportedBelow;

  DeadLetterQueue(@Nullable ErrantRecordReporter reporter) {
    this.reporter = reporter;
  }

  /** Reports a record, unless it is read for a second time, or else throws. */
  void report(SinkRecord record, UnreadableRecordException cause) {
    if (reporter == null) {
      throw refusal(record, cause);
    }
    try {
      if (record.originalKafkaOffset() >= reportedBelow) {
        // The tables' threads share the reporter, which promises nothing about threads.
        synchronized (reporter) {
          unconfirmed.add(reporter.report(record, cause));
        }
        reportedBelow = record.originalKafkaOffset() + 1;
      }
    } catch (ConnectException e) {
      // There is a queue or a log, but errors.tolerance is none.
      throw refusal(record, cause);
    }
  }

  /** Waits until the queue has every reported record, so that an offset may pass them. */
  void confirm() {
    try {
      for (Future<Void> sent : unconfirmed) {
        sent.get();
      }
      unconfirmed.clear();
    } catch (ExecutionException e) {
      throw new SetupException(
          SinkErrorCode.DEAD_LETTER_QUEUE_FAILED,
          "The dead-letter queue did not take a record: %s.".formatted(e.getMessage()),
          "Correct that, and restart the task.");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(
          StandardErrorCode.INTERRUPTED,
          "Interrupted while waiting for the dead-letter queue",
          "",
          e);
    }
  }

  private static SetupException refusal(SinkRecord record, UnreadableRecordException cause) {
    String where =
        "Offset %d of %s-%d cannot be read. "
            .formatted(
                record.originalKafkaOffset(),
                record.originalTopic(),
                record.originalKafkaPartition());
    String otherwise =
        "To go on without such records, set errors.tolerance to all and errors.deadletterqueue.topic.name to a topic.";
    return new SetupException(cause.problem().prefixed(where).then(otherwise));
  }
}
