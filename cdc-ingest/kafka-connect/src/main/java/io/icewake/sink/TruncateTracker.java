package io.icewake.sink;

import io.icewake.sink.OffsetHistory.OffsetMark;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the truncates of one table in one shard.
 *
 * <p>Debezium sends a truncate to a single partition. That one's shard commits the truncate's
 * position at once, and each other shard finds it there and empties itself. One that is behind then
 * passes over the records from before that position. One that is ahead has thrown away rows that
 * must stay, and reads its partition again from an {@link OffsetHistory} mark before them.
 */
final class TruncateTracker {
  /** Enough for a history to know those that a source connector sends again. */
  private static final int REMEMBERED = 8;

  private final ShardWriter writer;
  private final TableMode mode;
  private final OffsetHistory offsets;
  private final List<SourceOffset> unapplied = new ArrayList<>();
  private final List<SourceOffset> followed;
  private @Nullable SourceOffset latest;

  TruncateTracker(ShardWriter writer, TableMode mode, ShardState stored) {
    this.writer = writer;
    this.mode = mode;
    this.offsets = new OffsetHistory(stored.landmarks());
    this.followed = new ArrayList<>(stored.truncates());
    this.latest = followed.isEmpty() ? null : followed.get(followed.size() - 1);
  }

  List<SourceOffset> followed() {
    return List.copyOf(
        followed.subList(Math.max(0, followed.size() - REMEMBERED), followed.size()));
  }

  /** The latest that any shard had committed at the writer's last refresh. */
  @Nullable SourceOffset committed() {
    return committedByAll().reduce((one, other) -> other.isAfter(one) ? other : one).orElse(null);
  }

  boolean isNew(SourceOffset truncate) {
    return latest == null || truncate.isAfter(latest);
  }

  boolean isCommitted(SourceOffset truncate) {
    return committedByAll().anyMatch(truncate::equals);
  }

  /**
   * Whether a change was made before the latest truncate. One with no position counts as the last.
   */
  boolean covers(@Nullable SourceOffset logged) {
    return latest != null
        && mode != TableMode.HISTORY
        && (logged == null ? !offsets.hasPassed(latest) : !logged.isAfter(latest));
  }

  void advanceTo(@Nullable SourceOffset logged) {
    if (logged != null) {
      offsets.advanceTo(logged);
    }
  }

  /**
   * Takes a new truncate, which a history only appends. {@link #apply} must follow.
   *
   * @return the offset from which to read again, if any
   */
  OptionalLong follow(SourceOffset truncate) {
    latest = truncate;
    followed.add(truncate);
    unapplied.add(truncate);
    return mode != TableMode.HISTORY && offsets.hasPassed(truncate)
        ? OptionalLong.of(offsets.rewindTo(truncate))
        : OptionalLong.empty();
  }

  /** Gives the writer the truncates that were followed. It needs a table, which a row creates. */
  void apply() {
    for (SourceOffset truncate : unapplied) {
      writer.truncate(() -> committedByAll().allMatch(truncate::isAfter), truncate.time());
    }
    unapplied.clear();
  }

  List<OffsetMark> mark(long offset) {
    return offsets.mark(offset);
  }

  private Stream<SourceOffset> committedByAll() {
    return writer.stamps().values().stream()
        .flatMap(stamp -> ShardState.of(stamp).truncates().stream());
  }
}
