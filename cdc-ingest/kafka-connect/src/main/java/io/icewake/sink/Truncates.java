package io.icewake.sink;

import io.icewake.sink.Landmarks.Landmark;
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
 * <p>Debezium sends a truncate to a single partition. That one's shard commits the truncate's place
 * at once, and each other shard finds it there and empties itself. One that is behind then passes
 * over the records from before that place. One that is ahead has thrown away rows that must stay,
 * and reads its partition again from a landmark before them.
 */
final class Truncates {
  /** Enough for a history to know those that a source connector sends again. */
  private static final int REMEMBERED = 8;

  private final ShardWriter writer;
  private final TableMode mode;
  private final Landmarks landmarks;
  private final List<Place> owed = new ArrayList<>();
  private final List<Place> followed;
  private @Nullable Place latest;

  Truncates(ShardWriter writer, TableMode mode, Progress stored) {
    this.writer = writer;
    this.mode = mode;
    this.landmarks = new Landmarks(stored.landmarks());
    this.followed = new ArrayList<>(stored.truncates());
    this.latest = followed.isEmpty() ? null : followed.get(followed.size() - 1);
  }

  List<Place> followed() {
    return List.copyOf(
        followed.subList(Math.max(0, followed.size() - REMEMBERED), followed.size()));
  }

  /** The latest that any shard had committed at the writer's last look. */
  @Nullable Place committed() {
    return committedByAll().reduce((one, other) -> other.isAfter(one) ? other : one).orElse(null);
  }

  boolean isNew(Place truncate) {
    return latest == null || truncate.isAfter(latest);
  }

  boolean isCommitted(Place truncate) {
    return committedByAll().anyMatch(truncate::equals);
  }

  /** Whether a change was made before the latest truncate. One with no place lies by the last. */
  boolean covers(@Nullable Place logged) {
    return latest != null
        && mode != TableMode.HISTORY
        && (logged == null ? !landmarks.hasPassed(latest) : !logged.isAfter(latest));
  }

  void reach(@Nullable Place logged) {
    if (logged != null) {
      landmarks.reach(logged);
    }
  }

  /**
   * Takes a new truncate, which a history only appends. {@link #apply} must follow.
   *
   * @return the offset from which to read again, if any
   */
  OptionalLong follow(Place truncate) {
    latest = truncate;
    followed.add(truncate);
    owed.add(truncate);
    return mode != TableMode.HISTORY && landmarks.hasPassed(truncate)
        ? OptionalLong.of(landmarks.retreatTo(truncate))
        : OptionalLong.empty();
  }

  /** Gives the writer the truncates that were followed. It needs a table, which a row creates. */
  void apply() {
    for (Place truncate : owed) {
      writer.truncate(() -> committedByAll().allMatch(truncate::isAfter), truncate.time());
    }
    owed.clear();
  }

  List<Landmark> mark(long offset) {
    return landmarks.mark(offset);
  }

  private Stream<Place> committedByAll() {
    return writer.stamps().values().stream()
        .flatMap(stamp -> Progress.of(stamp).truncates().stream());
  }
}
