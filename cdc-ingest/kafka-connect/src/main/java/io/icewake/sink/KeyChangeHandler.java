package io.icewake.sink;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.SetupException;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableShape;
import io.icewake.writer.files.RowSize;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type.TypeID;
import org.jspecify.annotations.Nullable;

/**
 * Carries a row's TOAST values across a change of its key.
 *
 * <p>Debezium sends the change as a delete and a create, most likely to two partitions, and
 * PostgreSQL leaves out the TOAST values that did not change. So the shard with the delete hands
 * the old row over before it removes it, and the shard with the create waits for that. A shard
 * hands over all its deleted rows before it waits, and waits only for an earlier change than any
 * that it still has to read, so no two wait for each other.
 */
final class KeyChangeHandler {
  /** Old rows are read in batches, by file and row group. */
  private static final int BATCH = 4096;

  /** PostgreSQL moves the largest values out of a row of over 2 kB, however small they are. */
  private static final long LEAST_ROW_BYTES = 2000;

  /** A value stays out of its row when the others shrink. */
  private static final long LEAST_MOVED_BYTES = 256;

  private static final Set<TypeID> TOASTABLE =
      Set.of(TypeID.STRING, TypeID.BINARY, TypeID.LIST, TypeID.MAP);

  private record PendingDelete(String name, long time) {}

  private final ShardWriter writer;
  private final Clock clock;
  private final Duration patience;
  private final Map<List<@Nullable Object>, PendingDelete> pendingDeletes = new LinkedHashMap<>();
  private final Map<String, @Nullable Object[]> keys = new HashMap<>();
  private @Nullable TableShape shape;
  private @Nullable SourceOffset awaited;
  private List<String> laggingOffsets = List.of();
  private Instant lastAdvance = Instant.MIN;

  KeyChangeHandler(ShardWriter writer, Clock clock, Duration patience) {
    this.writer = writer;
    this.clock = clock;
    this.patience = patience;
  }

  /** Whether a table has any column that its source might leave out. */
  static boolean mayHaveLargeValues(TableShape shape) {
    return IntStream.range(0, shape.columns().size())
        .filter(index -> !shape.key().contains(index))
        .mapToObj(index -> shape.columns().get(index).type().typeId())
        .anyMatch(TOASTABLE::contains);
  }

  /** Takes the delete, which is applied by the next {@link #flushDeletes}. */
  void deferDelete(SourceOffset position, TableShape of, @Nullable Object[] key) {
    shape = of;
    pendingDeletes.put(keyOf(of, key), new PendingDelete(name(position), position.time()));
    keys.put(name(position), key);
    if (pendingDeletes.size() == BATCH) {
      flushDeletes();
    }
  }

  /** Must come before each other change, which may be of a key whose delete is held back. */
  void before(@Nullable Object[] row) {
    if (shape != null && pendingDeletes.containsKey(keyOf(shape, row))) {
      flushDeletes();
    }
  }

  void flushDeletes() {
    TableShape of = shape;
    if (of != null) {
      writer.handOver(keys, row -> mayBeNeeded(of, row));
      for (PendingDelete each : pendingDeletes.values()) {
        writer.rows().apply(new RowChange.Delete(requireNonNull(keys.get(each.name))), each.time);
      }
      pendingDeletes.clear();
      keys.clear();
      shape = null;
    }
  }

  /** Fills in the create's row, and tells whether it could. If not, ask again later. */
  boolean completeCreate(SourceOffset position, @Nullable Object[] row) {
    flushDeletes();
    if (writer.takeOver(name(position), row)) {
      awaited = null;
      return true;
    }
    if (!position.equals(awaited)) {
      awaited = position;
      lastAdvance = clock.instant();
    }
    return false;
  }

  /** For a partition that is no longer at the create. */
  void stopWaiting() {
    awaited = null;
  }

  /** Gives up on a row for which no shard that could still hand it over has moved for long. */
  void requireProgress(String partition) {
    SourceOffset position = awaited;
    if (position == null) {
      return;
    }
    List<String> behind =
        writer.stamps().values().stream()
            .filter(stamp -> !ShardState.of(stamp).hasPassed(position))
            .map(Stamp::position)
            .toList();
    if (!behind.equals(laggingOffsets)) {
      laggingOffsets = behind;
      lastAdvance = clock.instant();
    } else if (lastAdvance.plus(patience).isBefore(clock.instant())) {
      throw new SetupException(
          SinkErrorCode.OLD_ROW_MISSING,
          "%s has a key change that lacks a large value, and no task has handed the old row over."
              .formatted(partition),
          "If another task has failed, restart both. Otherwise set REPLICA IDENTITY FULL on the source table. "
              + TopicChecks.REBUILD);
    }
  }

  /** A hash is short however long its value was. */
  private static boolean mayBeNeeded(TableShape shape, @Nullable Object[] row) {
    return shape.columns().stream().mapToInt(Column::id).anyMatch(id -> id < 0)
        || RowSize.of(row) >= LEAST_ROW_BYTES
        || Arrays.stream(row)
            .anyMatch(value -> RowSize.of(new @Nullable Object[] {value}) >= LEAST_MOVED_BYTES);
  }

  private static List<@Nullable Object> keyOf(TableShape shape, @Nullable Object[] row) {
    return Arrays.asList(shape.key().stream().map(index -> row[index]).toArray());
  }

  /** Both halves have the position of the one update. */
  private static String name(SourceOffset position) {
    return position.major() + "-" + position.time();
  }
}
