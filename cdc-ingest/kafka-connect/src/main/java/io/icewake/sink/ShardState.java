package io.icewake.sink;

import static io.icewake.sink.RedeliveryFilter.Stored.NONE;

import io.icewake.sink.OffsetHistory.OffsetMark;
import io.icewake.text.Json;
import io.icewake.writer.Stamp;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a shard stores with each commit, beside the offset that is its position.
 *
 * @param keySchema the digest of the schema of the partition's keys
 * @param truncates the last few that the shard has followed, which is how the others learn of them
 * @param afterDelete whether the last record was a delete, whose tombstone is still to come
 * @param tombstoneTime see {@link TombstoneFilter#latestTime}
 * @param compaction null until the first commit of a release that keeps it
 * @param rejectedFiles the commit's own rejected values
 * @param indexBytes for people who size the workers
 */
record ShardState(
    @Nullable String keySchema,
    List<SourceOffset> truncates,
    List<OffsetMark> landmarks,
    RedeliveryFilter.Stored redeliveries,
    boolean afterDelete,
    @Nullable Long tombstoneTime,
    CompactionGuard.@Nullable Stored compaction,
    long rejectedValues,
    List<String> rejectedFiles,
    long indexBytes) {
  private static final String KEY = "sink";

  static ShardState first(long offset, CompactionGuard.Stored compaction) {
    List<OffsetMark> start = List.of(new OffsetMark(offset, null));
    return new ShardState(null, List.of(), start, NONE, false, null, compaction, 0, List.of(), 0);
  }

  static ShardState of(Stamp stamp) {
    return read(stamp, ShardState.class);
  }

  static <T> T read(Stamp stamp, Class<T> type) {
    return Json.read(stamp.notes().getOrDefault(KEY, ""), type, "a table's icewake properties");
  }

  Map<String, String> stored() {
    return Map.of(KEY, Json.write(this));
  }

  /** No record is older in Kafka than its change is at the source. */
  CompactionGuard.Stored compactionOrInferred() {
    if (compaction != null) {
      return compaction;
    }
    SourceOffset position = furthest();
    return new CompactionGuard.Stored(position == null ? 0 : position.time() / 1000, 0, null, 0, 0);
  }

  /** How far the partition has come in the source's log, if its records say. */
  @Nullable SourceOffset furthest() {
    return landmarks.get(landmarks.size() - 1).furthest();
  }

  boolean hasPassed(SourceOffset position) {
    return new OffsetHistory(landmarks).hasPassed(position);
  }
}
