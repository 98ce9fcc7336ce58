package io.icewake.pipeline;

import io.icewake.replication.ReplicatorHandle;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Divides {@code commit.buffer} among inboxes, writers and copies, and holds them to it. */
final class BufferLimiter {
  /**
   * Events that wait long outlive garbage collections, which costs more than reading them. So a
   * table that is merely busy gets only this much, and the rest of the room is for one that stalls.
   */
  private static final long READ_AHEAD_BYTES = 1 << 20;

  private static final Duration STALL = Duration.ofMillis(200);

  private final TableRouter router;
  private final long inboxBytes;
  private final long writerBytes;

  private @Nullable Pause pause;

  /**
   * A wait for the tasks that a table had when a limit was passed, so that a huge row is written
   * before the next is read. Later tasks do not count, since they may wait for the log.
   */
  private record Pause(ReplicatorHandle table, CompletableFuture<?> tasks, boolean forSpill) {}

  BufferLimiter(TableRouter router, long bufferBytes) {
    this.router = router;
    inboxBytes = bufferBytes / 8;
    writerBytes = bufferBytes - inboxBytes;
  }

  /**
   * Starts the spills that are due. Returns the table to wait for, if no more should be read now.
   */
  Optional<ReplicatorHandle> fullInbox(long copyBytes) {
    if (pause != null && !pause.tasks.isDone()) {
      return Optional.of(pause.table);
    }
    boolean spilled = pause != null && pause.forSpill;
    pause = null;
    // In this order, since a table's status shows what it has buffered before its task ends.
    long queued = router.active().stream().mapToLong(ReplicatorHandle::queuedBytes).sum();
    ReplicatorHandle overfull = spillExcess(copyBytes);
    if (overfull != null && !spilled) {
      return pauseFor(overfull, true);
    }
    if (queued <= Math.min(inboxBytes, READ_AHEAD_BYTES)) {
      return Optional.empty();
    }
    ReplicatorHandle fullest =
        router.active().stream()
            .max(Comparator.comparingLong(ReplicatorHandle::queuedBytes))
            .orElseThrow();
    if (queued > inboxBytes) {
      router.active().forEach(ReplicatorHandle::flush);
      return pauseFor(fullest, false);
    }
    return Optional.of(fullest)
        .filter(
            table -> table.inbox().bytes() > READ_AHEAD_BYTES && table.hasAdvancedWithin(STALL));
  }

  private Optional<ReplicatorHandle> pauseFor(ReplicatorHandle table, boolean spill) {
    pause = new Pause(table, table.inbox().lastTask(), spill);
    return Optional.of(table);
  }

  /**
   * Has the largest writers spill, if together they hold more than copies leave them.
   *
   * @return the largest, if they hold even more than the whole buffer
   */
  private @Nullable ReplicatorHandle spillExcess(long copyBytes) {
    long limit = writerBytes - copyBytes;
    long spilling = 0;
    long total = 0;
    for (ReplicatorHandle table : router.active()) {
      if (table.isSpilling()) {
        spilling += table.status().bufferedBytes();
      } else {
        total += table.status().bufferedBytes();
      }
    }
    // A table that is slow to spill leaves the others some room, or each would spill every row.
    limit = Math.max(limit - spilling, inboxBytes / 2);
    if (total <= limit) {
      return null;
    }
    // Each is measured once, since the appliers change the figures during a sort.
    record Usage(ReplicatorHandle table, long bytes) {}
    List<Usage> largestFirst =
        router.active().stream()
            .filter(table -> !table.isSpilling())
            .map(table -> new Usage(table, table.status().bufferedBytes()))
            .sorted(Comparator.comparingLong(Usage::bytes).reversed())
            .toList();
    boolean overfull = total > writerBytes + inboxBytes;
    // Well below the limit, or many small tables would each spill at every step.
    for (int i = 0; i < largestFirst.size() && total > limit / 2; i++) {
      largestFirst.get(i).table.spill();
      total -= largestFirst.get(i).bytes;
    }
    return overfull ? largestFirst.get(0).table : null;
  }
}
