package io.icewake.sink;

import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.ErrantRecordReporter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/** Passes over a record that cannot be read, if the user has asked Kafka Connect for that. */
final class DeadLetterQueue {
  private final @Nullable ErrantRecordReporter reporter;
  private final List<Future<Void>> unconfirmed = new ArrayList<>();

  DeadLetterQueue(@Nullable ErrantRecordReporter reporter) {
    this.reporter = reporter;
  }

  /** Reports a record, or else throws. */
  void report(SinkRecord record, UnreadableRecordException cause) {
    if (reporter == null) {
      throw refusal(record, cause);
    }
    try {
      unconfirmed.add(reporter.report(record, cause));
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
          "The dead-letter queue did not take a record: %s. Correct that, and restart the task."
              .formatted(e.getMessage()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException("Interrupted while waiting for the dead-letter queue", e);
    }
  }

  private static SetupException refusal(SinkRecord record, UnreadableRecordException cause) {
    return new SetupException(
        "Offset %d of %s-%d cannot be read. %s To go on without such records, set errors.tolerance to all and errors.deadletterqueue.topic.name to a topic."
            .formatted(
                record.originalKafkaOffset(),
                record.originalTopic(),
                record.originalKafkaPartition(),
                cause.getMessage()));
  }
}
