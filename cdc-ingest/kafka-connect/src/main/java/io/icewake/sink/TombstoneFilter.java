package io.icewake.sink;

import java.util.Objects;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * Tells the tombstones that delete a row from those that must change nothing. A tombstone has no
 * position in the source's log, so only what comes before it in its partition can tell.
 */
final class TombstoneFilter {
  private boolean afterDelete;
  private @Nullable Object deletedKey;
  private @Nullable Long latestTime;

  TombstoneFilter(ShardState stored) {
    afterDelete = stored.afterDelete();
    latestTime = stored.tombstoneTime();
  }

  boolean isAfterDelete() {
    return afterDelete;
  }

  /** The timestamp of the latest tombstone since which no offset is missing, if there is one. */
  @Nullable Long latestTime() {
    return latestTime;
  }

  /**
   * Whether the tombstone neither follows its own delete, nor is sent again. A producer that is not
   * idempotent repeats a batch, which may begin between a delete and its tombstone.
   */
  boolean standsForDelete(SinkRecord tombstone) {
    if (afterDelete || Objects.equals(tombstone.key(), deletedKey)) {
      return false;
    }
    Long time = tombstone.timestamp();
    return latestTime == null
        || time == null
        || (time > latestTime && tombstone.timestampType() != TimestampType.LOG_APPEND_TIME);
  }

  void passed(SinkRecord record, boolean isDelete) {
    afterDelete = isDelete;
    deletedKey = isDelete ? record.key() : null;
    Long time = record.timestamp();
    if (record.value() == null && time != null) {
      latestTime = latestTime == null ? time : Math.max(latestTime, time);
    }
  }

  /** For offsets that were not read, one of which may have had the next tombstone's delete. */
  void missed() {
    afterDelete = false;
    latestTime = null;
  }

  /** For a partition that is read again from an earlier offset. */
  void reset() {
    missed();
    deletedKey = null;
  }
}
