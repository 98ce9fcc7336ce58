package io.icewake.pipeline;

import io.icewake.replication.ReplicatorHandle;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Divides {@code commit.buffer} among inboxes, writers and copies, and holds them to it. */
final class BufferLimiter {
  private final TableRouter router;
  private final long inboxBytes;
  private final long writerBytes;

  BufferLimiter(TableRouter router, long bufferBytes) {
    this.router = router;
    inboxBytes = bufferBytes / 8;
    writerBytes = bufferBytes - inboxBytes;
  }

  /** The table with most events waiting, if the inboxes together can take no more. */
  Optional<ReplicatorHandle> fullInbox() {
    if (router.all().stream().mapToLong(ReplicatorHandle::queuedBytes).sum() <= inboxBytes) {
      return Optional.empty();
    }
    // One table that is stuck must not leave the others' events unsent.
    router.all().forEach(ReplicatorHandle::flush);
    return largestFirst(ReplicatorHandle::queuedBytes).findFirst().map(Usage::table);
  }

  /** Has the largest writers spill, if together they hold more than copies leave them. */
  void spillExcess(long copyBytes) {
    long limit = writerBytes - copyBytes;
    long spilling = 0;
    long total = 0;
    for (ReplicatorHandle table : router.all()) {
      if (table.isSpilling()) {
        spilling += table.status().bufferedBytes();
      } else {
        total += table.status().bufferedBytes();
      }
    }
    // A table that is slow to spill leaves the others some room, or each would spill every row.
    limit = Math.max(limit - spilling, inboxBytes / 2);
    if (total <= limit) {
      return;
    }
    // Well below the limit, or many small tables would each spill at every step.
    for (Usage usage :
        largestFirst(one -> one.isSpilling() ? 0 : one.status().bufferedBytes()).toList()) {
      if (total > limit / 2 && usage.bytes > 0) {
        usage.table.spill();
        total -= usage.bytes;
      }
    }
  }

  private record Usage(ReplicatorHandle table, long bytes) {}

  /** Measures each table once, since the appliers change the figures during a sort. */
  private Stream<Usage> largestFirst(ToLongFunction<ReplicatorHandle> bytes) {
    return router.all().stream()
        .map(table -> new Usage(table, bytes.applyAsLong(table)))
        .sorted(Comparator.comparingLong(Usage::bytes).reversed());
  }
}
