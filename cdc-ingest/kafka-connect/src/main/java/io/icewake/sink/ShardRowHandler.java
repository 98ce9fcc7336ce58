package io.icewake.sink;

import static java.util.Objects.requireNonNull;

import io.icewake.apply.TableApplier;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ChangeEnvelope.Operation;
import io.icewake.connect.RecordErrorCode;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.util.Arrays;
import java.util.function.LongSupplier;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/** Decides what each change of a row in one partition does to its shard. */
record ShardRowHandler(
    TableApplier applier,
    TableMode mode,
    ShardDecoder decoder,
    KeyChangeHandler keyChanges,
    TruncateTracker truncates,
    RedeliveryFilter redeliveries,
    CompactionGuard compaction,
    ReplicaIdentityGuard identity) {
  /** Takes anything but a truncate, and tells whether it could. If not, give it again later. */
  boolean take(SinkRecord record, ChangeEnvelope envelope) {
    SourceOffset logged = SourceOffset.inLog(envelope);
    boolean truncated = truncates.covers(logged);
    if (truncated && mode == TableMode.MIRROR) {
      return true;
    }
    @Nullable Object[] row = decoder.row(record, envelope);
    TableShape shape = requireNonNull(decoder.stored());
    Operation operation = envelope.operation();
    // Only a history must know its repeated changes, so only it takes an inexact position.
    boolean ordered = SourceOffset.isUnique(envelope) || mode == TableMode.HISTORY;
    SourceOffset position = ordered ? SourceOffset.inStream(envelope) : null;
    @Nullable Object[] asSent = position == null ? row : row.clone();
    // One event of a binary log may bring a row to the same values twice.
    int inEvent = envelope.source("row") instanceof Integer number ? number : 0;
    LongSupplier fingerprint =
        () -> RowProjection.fingerprint(shape, operation == Operation.DELETE, asSent) + inEvent;
    if (position != null && redeliveries.isRepeated(position, fingerprint)) {
      return true;
    }
    if (Arrays.asList(row).contains(Unchanged.VALUE)) {
      compaction.requireCurrentRow(record.originalKafkaOffset());
      if (operation == Operation.CREATE && !completeCreate(envelope, logged, row)) {
        return false;
      }
    }
    keyChanges.before(row);
    if (operation == Operation.DELETE && SourceOffset.isUnique(envelope) && !truncated) {
      identity.check(record, shape, row);
    }
    if (operation == Operation.DELETE && logged != null && movesLargeValues(envelope, shape)) {
      keyChanges.deferDelete(logged, shape, row);
    } else {
      apply(operation, row, envelope.timeMicros(), truncated);
    }
    truncates.advanceTo(logged);
    if (position != null) {
      redeliveries.add(position, fingerprint);
    } else if (operation != Operation.READ) {
      redeliveries.reset();
    }
    return true;
  }

  /** Takes a tombstone whose delete is not there, as when Kafka has compacted it away. */
  void takeTombstone(SinkRecord record) {
    ChangeEnvelope tombstone = ChangeEnvelope.ofTombstone(record);
    if (decoder.stored() != null) {
      @Nullable Object[] key = decoder.key(record, tombstone);
      keyChanges.before(key);
      applier.write(new RowChange.Delete(key), tombstone.timeMicros());
      redeliveries.reset();
    }
  }

  /** A soft-delete table keeps the last values of a row that a truncate has taken already. */
  private void apply(Operation operation, @Nullable Object[] row, long time, boolean truncated) {
    @Nullable Object[] key = truncated && operation != Operation.DELETE ? row.clone() : null;
    applier.write(
        switch (operation) {
          case DELETE -> new RowChange.Delete(row);
          case UPDATE -> new RowChange.Update(null, row);
          default -> new RowChange.Insert(row);
        },
        time);
    if (key != null) {
      applier.write(new RowChange.Delete(key), time);
    }
  }

  private boolean completeCreate(
      ChangeEnvelope create, @Nullable SourceOffset logged, @Nullable Object[] row) {
    if (logged == null || !SourceOffset.isUnique(create)) {
      throw new UnreadableRecordException(
          RecordErrorCode.RECORD_INCOMPLETE,
          "A key change lacks a large value.",
          "Have the source connector send whole rows.");
    }
    return keyChanges.completeCreate(logged, row);
  }

  private static boolean movesLargeValues(ChangeEnvelope delete, TableShape shape) {
    return delete.isHalfOfKeyChange()
        && SourceOffset.isUnique(delete)
        && KeyChangeHandler.mayHaveLargeValues(shape);
  }
}
