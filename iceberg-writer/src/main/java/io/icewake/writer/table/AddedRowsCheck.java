package io.icewake.writer.table;

import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.Point;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiPredicate;
import org.apache.iceberg.Snapshot;

/** Tells whether the later of two snapshots has a row that the earlier one lacks. */
record AddedRowsCheck(FencedTableOps ops) implements BiPredicate<Snapshot, Snapshot> {
  private static final long MEMORY_BYTES = 32 << 20;

  @Override
  public boolean test(Snapshot earlier, Snapshot later) {
    AtomicBoolean found = new AtomicBoolean();
    new ChangeFeed(ops.asStaticTable(), MEMORY_BYTES)
        .net(new Point.Id(earlier.snapshotId()), new Point.Id(later.snapshotId()))
        .orElseThrow()
        .forEach(change -> found.compareAndSet(false, change.after() != null));
    return found.get();
  }
}
